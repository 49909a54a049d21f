import { cpSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { expect, inject } from "vitest";

/** Plants a fault in a copy of the built package, and gives the breaches that `main.ts` finds there with these words. */
export async function breachesWith({ file, sound, faulty }: Record<string, string>, words: string[]) {
  const root = mkdtempSync(join(inject("scratch"), "planted-"));
  const dist = join(root, "dist");
  cpSync("dist", dist, { recursive: true });
  cpSync("package.json", join(root, "package.json"));
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  const code = readFileSync(join(dist, file), "utf8");
  expect(code).toContain(sound);
  writeFileSync(join(dist, file), code.replace(sound, faulty));

  const { stdout } = await execa("jiti", ["test/simulation/main.ts", ...words], {
    preferLocal: true,
    reject: false,
    env: { SIMULATION_DIST: dist },
  });
  return stdout.match(/^Breach: .*/gm)?.join("\n") ?? "";
}
