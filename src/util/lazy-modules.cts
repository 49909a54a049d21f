// Modules that are slow to load and are needed in the middle of synchronous code. This file is CommonJS, since a
// bundler follows a plain `require` and does not follow `createRequire`.
export = {
  ajvDraft07: (): typeof import("ajv").Ajv => require("ajv"),
  ajv2019: (): typeof import("ajv").Ajv => require("ajv/dist/2019"),
  ajv2020: (): typeof import("ajv").Ajv => require("ajv/dist/2020"),
  ajvFormats: (): typeof import("ajv-formats").default => require("ajv-formats"),
  entities: (): typeof import("entities/decode") => require("entities/decode"),
  langChainJsonSchema: (): { toJsonSchema: (schema: unknown) => object } =>
    require("@langchain/core/utils/json_schema"),
  pino: (): typeof import("pino") => require("pino"),
  re2js: (): typeof import("re2js", { with: { "resolution-mode": "import" } }) => require("re2js"),
  tlds: (): string[] => require("tlds"),
};
