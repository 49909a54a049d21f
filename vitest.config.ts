import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** Kills, races, faults of the store, servers, terminals, the browser, installs, large stores and whole programs. */
const SLOW = [
  "test/**/*.slow.test.ts",
  "test/{examples,fleet}/*.test.ts",
  "test/adapters/{command,contract,examples,gateway}.test.ts",
  "test/cli/{process,terminal}.test.ts",
  "test/notify/{delivery,messages}.test.ts",
  "test/oversight/{example,keys}.test.ts",
  "test/package.test.ts",
  "test/planner/model.test.ts",
  "test/reliability/{at-most-once,commands,kills,outcomes,races,store-faults,tampering}.test.ts",
  "test/review/eval.test.ts",
  "test/store/{postgres,scale,shared}.test.ts",
  "test/tools/{command,mcp-http,mcp-stdio}.test.ts",
  "test/web/{decisions,guards,pages,serve}.test.ts",
];

/** These run in both commands, and the slower gives them more cases or databases. */
const FULLER = ["test/{laws,released}/*.test.ts"];

const shared = {
  setupFiles: ["test/support/setup.ts"],
  unstubEnvs: true,
  // Tests make much short-lived garbage.
  execArgv: ["--max-semi-space-size=64"],
  // Some tests start real processes, which a busy machine slows down.
  testTimeout: 120_000,
  hookTimeout: 120_000,
  // Tests drive the built package as Node loads it.
  server: { deps: { external: [/\/dist\//] } },
};

export default defineConfig({
  test: {
    globalSetup: ["test/support/global-setup.ts"],
    projects: [
      {
        test: {
          ...shared,
          name: "fast",
          include: ["test/**/*.test.ts"],
          exclude: SLOW,
          // A worker's files share their imports, which would otherwise cost more than their tests.
          isolate: false,
          // The extra one uses the time in which the others wait.
          maxWorkers: availableParallelism() + 1,
        },
      },
      {
        test: {
          ...shared,
          name: "slow",
          include: [...SLOW, ...FULLER],
          provide: { isSlow: true },
          maxWorkers: availableParallelism(),
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
