import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // The default leaves a core free, and most tests wait on processes of their own.
    maxWorkers: "100%",
    setupFiles: ["test/support/setup.ts"],
    // Many tests start real processes, which a busy machine slows down.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Tests drive the built package as Node loads it.
    server: { deps: { external: [/\/dist\//] } },
  },
});
