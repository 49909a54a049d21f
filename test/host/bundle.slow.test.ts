import { cpSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { ROOT } from "../support/command.js";
import { scratch } from "../support/shop.js";
import { hasPostgres, postgres } from "../support/stores.js";
import { expectProgramToWork } from "./run-program.js";

describe.each([
  { format: "esm", file: "program.mjs", minify: false },
  { format: "cjs", file: "program.cjs", minify: true },
] as const)("a program that esbuild has bundled as $format", ({ format, file, minify }) => {
  async function bundle(): Promise<string> {
    const folder = scratch();
    await build({
      entryPoints: [join(ROOT, "test/host/program.ts")],
      outfile: join(folder, file),
      bundle: true,
      platform: "node",
      format,
      minify,
      external: ["typescript"],
      logLevel: "error",
    });
    return folder;
  }

  test.runIf(hasPostgres)("works on Postgres, with a worker, and needs no node_modules", async () => {
    await expectProgramToWork(await bundle(), file, await postgres.fresh());
  });

  test("on SQLite, names the one package that it needs, and works with it", async () => {
    const folder = await bundle();
    await expect(expectProgramToWork(folder, file, "store.db")).rejects.toThrow(
      "Install @photostructure/sqlite where the program runs",
    );
    for (const name of ["@photostructure/sqlite", "node-gyp-build"])
      cpSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name), { recursive: true });
    await expectProgramToWork(folder, file, "store.db");
  });
});
