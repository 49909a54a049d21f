import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";

const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
const entryPoints = Object.entries<{ types?: string }>(exports).flatMap(([path, { types }]) =>
  types ? [{ name: posix.join("asplanned", path), types }] : [],
);

/** For each entry point, the names in its table. */
const tables = new Map(
  Array.from(
    readFileSync("docs/library.md", "utf8").matchAll(/^### `(asplanned.*)`\n\n((?:\|.*\n)+)/gm),
    ([, entryPoint, table]) => [
      entryPoint,
      Array.from(table.matchAll(/^\| (`.*?`) \| (\w+) \|/gm)).flatMap(([, names, kind]) =>
        names.match(/\w+/g)!.map((name) => ({ name, isType: kind === "type" })),
      ),
    ],
  ),
);

const EXPORT_LIST = /^export (?:type )?\{([^}]*)\} from ".*";$/gm;

test("each entry point has a table of exports", () => {
  expect([...tables.keys()]).toEqual(entryPoints.map(({ name }) => name));
});

test.each(entryPoints)("$name exports the values in its table, and no others", async ({ name }) => {
  const values = tables.get(name)!.filter(({ isType }) => !isType);
  expect(Object.keys(await import(name)).sort()).toEqual(values.map((each) => each.name).sort());
});

test.each(entryPoints)("$name declares the names in its table, and no others", ({ name, types }) => {
  const text = readFileSync(types, "utf8");
  // Any other form of export, such as `export *`, would escape the comparison.
  expect(text.replace(EXPORT_LIST, "")).not.toMatch(/^export/m);
  const declared = [...text.matchAll(EXPORT_LIST)].flatMap(([, list]) => list.match(/\w+(?=\s*(,|$))/g)!);
  const documented = tables.get(name)!.map((each) => each.name);
  expect(declared.sort()).toEqual(documented.sort());
});
