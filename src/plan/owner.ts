import type { JsonObject } from "../util/json.js";

/** Whom a plan or scope is for. It is under the digest, and stays the same through every revision. */
export interface Owner {
  /** Nothing of one tenant counts for another, or for what has no tenant. */
  tenant?: string | undefined;
  /** The application's own values, which reach the tools. A model never sees them. */
  context?: JsonObject | undefined;
}

/** Without the keys that have no value, which a digest cannot hold. */
export function ownerOf({ tenant, context }: Owner): Owner {
  return { ...(tenant !== undefined && { tenant }), ...(context !== undefined && { context }) };
}

export const tenantWords = (tenant: string | undefined): string =>
  tenant === undefined ? "no tenant" : `tenant ${tenant}`;
