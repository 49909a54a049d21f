import { defineConfig } from "vitest/config";

/** Kills, races, the fleet, the browser, installs and whole programs, which `npm run test:slow` runs. */
const SLOW = [
  "test/**/*.slow.test.ts",
  "test/{examples,fleet}/*.test.ts",
  "test/adapters/{command,examples}.test.ts",
  "test/oversight/example.test.ts",
  "test/package.test.ts",
  "test/reliability/{commands,kills,races}.test.ts",
  "test/store/shared.test.ts",
  "test/web/{decisions,pages,serve}.test.ts",
];

export default defineConfig({
  test: {
    // The default leaves a core free.
    maxWorkers: "100%",
    globalSetup: ["test/support/global-setup.ts"],
    projects: [
      // The files of one worker share their imports, which would otherwise cost more than their tests.
      { name: "fast", include: ["test/**/*.test.ts"], exclude: SLOW, isolate: false },
      { name: "slow", include: SLOW },
    ].map((project) => ({
      test: {
        ...project,
        setupFiles: ["test/support/setup.ts"],
        unstubEnvs: true,
        // Some tests start real processes, which a busy machine slows down.
        testTimeout: 120_000,
        hookTimeout: 120_000,
        // Tests drive the built package as Node loads it.
        server: { deps: { external: [/\/dist\//] } },
      },
    })),
  },
});
