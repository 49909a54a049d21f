import { cpSync, readdirSync, rmSync } from "node:fs";
import { buildSync } from "esbuild";

cpSync("src/web/styles", "dist/web/styles", { recursive: true });

// Node spends a third of the command's start on finding its files, so the command gets its own copy of them in a few.
// They lie two folders down, as the files do that look for the package's assets.
for (const name of readdirSync("dist/cli")) if (name.startsWith("chunk-")) rmSync(`dist/cli/${name}`);
buildSync({
  entryPoints: ["src/cli/main.ts"],
  outdir: "dist/cli",
  chunkNames: "chunk-[hash]",
  bundle: true,
  splitting: true,
  packages: "external",
  platform: "node",
  format: "esm",
  banner: {
    js: 'import { createRequire as requireAt } from "node:module"; const require = requireAt(import.meta.url);',
  },
});
