// The entry that bundlers take, by the `module` condition. Node never loads it.
import { createRequire } from "node:module";

export * from "./index.js";

// In esbuild's ESM output, CommonJS packages such as pg and pino look for a global `require` to reach Node's own modules.
// Its CommonJS output has a `require` already, and an empty `import.meta`.
if (import.meta.url) globalThis.require ??= createRequire(import.meta.url);
