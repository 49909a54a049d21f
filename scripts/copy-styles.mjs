import { cpSync } from "node:fs";

cpSync("src/web/styles", "dist/web/styles", { recursive: true });
