import type { CacheableRequestOptions, Client, ServerCapabilities } from "@modelcontextprotocol/client";
import pTimeout from "p-timeout";
import type { JsonObject } from "../../util/json.js";
import type { ContentMethod, ServerContent } from "../tool-source.js";
import type { McpConnection } from "./connection.js";

/** A client asks every server for its lists at once, so a slow one is given little time. */
const LIST_MS = 5000;
const READ_MS = 50_000;

type Send = (client: Client, params: never, options: CacheableRequestOptions) => Promise<object>;

/** Without a cursor, the client gathers every page of a list. */
const SENDERS: Record<ContentMethod, Send> = {
  "resources/list": (client, _, options) => client.listResources(undefined, options),
  "resources/templates/list": (client, _, options) => client.listResourceTemplates(undefined, options),
  "resources/read": (client, params, options) => client.readResource(params, options),
  "prompts/list": (client, _, options) => client.listPrompts(undefined, options),
  "prompts/get": (client, params, options) => client.getPrompt(params, options),
};

function otherFeatures({ resources, prompts, completions, logging, tasks }: ServerCapabilities): string[] {
  return Object.entries({
    subscriptions: resources?.subscribe,
    "notices of changed resources or prompts": resources?.listChanged || prompts?.listChanged,
    completions,
    "log messages": logging,
    tasks,
  }).flatMap(([feature, isOffered]) => (isOffered ? feature : []));
}

export function contentOf(name: string, prefix: string, connection: McpConnection): ServerContent {
  const { capabilities = {}, instructions } = connection.greeting;
  return {
    name,
    prefix,
    instructions,
    offers: (["resources", "prompts"] as const).filter((kind) => capabilities[kind]),
    otherFeatures: otherFeatures(capabilities),
    request(method, params, signal) {
      const timeout = method.endsWith("/list") ? LIST_MS : READ_MS;
      const reply = connection.read((client) =>
        SENDERS[method](client, params as never, { signal, timeout, cacheMode: "bypass" }),
      );
      // The client's own limit is for one page, and does not cover starting the server again.
      const message = `no answer within ${timeout / 1000} s`;
      return pTimeout(reply as Promise<JsonObject>, { milliseconds: timeout, message });
    },
  };
}
