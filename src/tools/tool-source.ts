import type { AnyTool } from "./define-tool.js";

export interface SourceContext {
  /** The folder that relative paths start from: the configuration file's, or the working folder. */
  baseDir: string;
  hasConfigFile: boolean;
  /** The configuration, the store and the keys. Whoever can touch them can approve. */
  protectedPaths: readonly string[];
  /** A secret or credential by name. From then on its value is kept out of results and errors. Throws if unset. */
  secret(this: void, name: string): string;
  /** Reports that the source's tools are no longer the ones it loaded. */
  changed(this: void, tools: AnyTool[]): void;
  warn(this: void, message: string): void;
}

/** A tool that a source offers and the configuration did not take. */
export interface LeftOut {
  name: string;
  reason: string;
}

export interface LoadedSource {
  tools: AnyTool[];
  leftOut?: LeftOut[];
  close?(this: void): Promise<void>;
}

/** Tools that must be loaded, such as an MCP server's. They are loaded when first needed. */
export type ToolSource = (context: SourceContext) => Promise<LoadedSource>;
