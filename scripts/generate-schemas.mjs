// Writes schemas/ from the zod definitions. A test fails when the files are stale.
import { writeFileSync } from "node:fs";
import { editorSchemas } from "./editor-schemas.mjs";

for (const [name, schema] of Object.entries(editorSchemas())) {
  writeFileSync(new URL(`../schemas/${name}`, import.meta.url), `${JSON.stringify(schema, null, 2)}\n`);
}
