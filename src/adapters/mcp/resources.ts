import {
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  type ReadResourceResult,
  type Resource,
  type ResourceTemplateType,
} from "@modelcontextprotocol/server";
import { getOrCreate, type ServerContent } from "../../internal.js";
import { listOf, type Upstream } from "./server-lists.js";

const OWN_SCHEME = "asplanned";

const schemeOf = (uri: string): string | undefined => /^([a-z][a-z\d+.-]*):/i.exec(uri)?.[1]?.toLowerCase();
const prefixOf = ({ name }: ServerContent): string => `${OWN_SCHEME}://${encodeURIComponent(name)}/`;

/**
 * The servers' resources as one set. A URI stays as it is, since tools' results and instructions name it, unless another
 * server uses its scheme too. Then it gets its server's prefix.
 */
export class Resources {
  /** By scheme, the servers that have listed it. None is forgotten, so a failed server's URIs go to no other. */
  readonly #users = new Map<string | undefined, Set<string>>();

  constructor(private readonly upstream: Upstream) {}

  async list(): Promise<Resource[]> {
    return (await this.#listings()).flatMap(({ server, resources }) =>
      resources.map((each) => ({ ...each, uri: this.#shown(server, each.uri) })),
    );
  }

  async templates(): Promise<ResourceTemplateType[]> {
    return (await this.#listings()).flatMap(({ server, templates }) =>
      templates.map((each) => ({ ...each, uriTemplate: this.#shown(server, each.uriTemplate) })),
    );
  }

  async read(uri: string, signal: AbortSignal): Promise<ReadResourceResult> {
    const named = this.upstream.offering("resources").find((server) => uri.startsWith(prefixOf(server)));
    const prefix = named ? prefixOf(named) : "";
    const server = named ?? (await this.#ownerOf(uri));
    const reply = await server.request("resources/read", { uri: uri.slice(prefix.length) }, signal);
    const { contents } = reply as ReadResourceResult;
    return { contents: contents.map((each) => ({ ...each, uri: prefix + each.uri })) };
  }

  #shown(server: ServerContent, uri: string): string {
    const scheme = schemeOf(uri);
    const isOwnedAlone = scheme !== undefined && scheme !== OWN_SCHEME && this.#users.get(scheme)!.size === 1;
    return isOwnedAlone ? uri : prefixOf(server) + uri;
  }

  async #ownerOf(uri: string): Promise<ServerContent> {
    const scheme = schemeOf(uri);
    if (scheme === OWN_SCHEME) throw new ResourceNotFoundError(uri);
    if (!this.#users.has(scheme)) await this.#listings();
    const users = this.#users.get(scheme);
    // A tool may link to a resource that no list has, which is then any server's.
    const [owner, ...others] = this.upstream
      .offering("resources")
      .filter(({ name }) => users?.has(name) ?? true);
    if (!owner) throw new ResourceNotFoundError(uri);
    if (others.length === 0) return owner;
    const choices = [owner, ...others].map((server) => prefixOf(server) + uri).join(" or ");
    throw new ProtocolError(
      ProtocolErrorCode.InvalidParams,
      `Several servers may have ${uri}. Read ${choices}`,
    );
  }

  #listings(): Promise<
    { server: ServerContent; resources: Resource[]; templates: ResourceTemplateType[] }[]
  > {
    return Promise.all(
      this.upstream.offering("resources").map(async (server) => {
        const [resources, templates] = await Promise.all([
          listOf<Resource>(server, "resources/list", this.upstream),
          listOf<ResourceTemplateType>(server, "resources/templates/list", this.upstream),
        ]);
        for (const uri of [
          ...resources.map((each) => each.uri),
          ...templates.map((each) => each.uriTemplate),
        ])
          getOrCreate(this.#users, schemeOf(uri), () => new Set()).add(server.name);
        return { server, resources, templates };
      }),
    );
  }
}
