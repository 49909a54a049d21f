// CommonJS, so that a bundler puts the version into the bundle.
export = (require("../../package.json") as { version: string }).version;
