import { InfrastructureError, InputError } from "../util/errors.js";
import type { JsonObject } from "../util/json.js";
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
  changed(this: void, now: OfferedTools): void;
  warn(this: void, message: string): void;
  /** Aborted once nobody waits for the source to load any more. */
  signal?: AbortSignal;
}

/** A tool that a source offers and the configuration did not take. */
export interface LeftOut {
  name: string;
  reason: string;
}

export interface OfferedTools {
  tools: AnyTool[];
  leftOut?: LeftOut[];
  /** Tools that the configuration takes, and that cannot be used as the source defines them. */
  faulty?: LeftOut[];
}

export type ContentMethod =
  | "resources/list"
  | "resources/templates/list"
  | "resources/read"
  | "prompts/list"
  | "prompts/get";

/** What an MCP server has beside its tools. */
export interface ServerContent {
  name: string;
  /** What its tools' names start with. It may be empty. */
  prefix: string;
  instructions: string | undefined;
  offers: ("resources" | "prompts")[];
  /** What else it offers, in words. None of it is used. */
  otherFeatures: string[];
  request(this: void, method: ContentMethod, params: JsonObject, signal?: AbortSignal): Promise<JsonObject>;
}

export interface LoadedSource extends OfferedTools {
  content?: ServerContent;
  /** Throws if the source has gone down since it was loaded. */
  check?(this: void): Promise<void>;
  close?(this: void): Promise<void>;
}

/** Tools that must be loaded, such as an MCP server's. They are loaded when first needed. */
export interface ToolSource {
  (context: SourceContext): Promise<LoadedSource>;
  /** Set for a source that may be down. The name of each of its tools starts with `prefix`. */
  server?: { label: string; prefix: string };
}

/** A server does not start, or cannot be reached. This stops only what uses it. */
export class ServerDownError extends InfrastructureError {}

/** A server's secret is not set. This too stops only what uses it. */
export class ServerSecretError extends InputError {}
