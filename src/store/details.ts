import { sha256 } from "../util/digest.js";
import { query, type Script, type SqlValue } from "./driver.js";
import type { Details } from "./stream.js";

// The columns that lists are searched by.

export const NO_DETAILS: Details = { shown: {}, texts: [], tools: [], signers: [], users: [], requester: "" };

/** Neither database keeps a NUL or half a character. */
export const storable = (text: string): string => text.replaceAll("\0", " ").toWellFormed();

/** Letter case is folded here, since the databases differ in how they do it. */
export const searchForm = (text: string): string => storable(text).normalize("NFKC").toLowerCase();

/** The value of `caller_key`. Its length tells a tenant's key from every key that has no tenant. */
export const keyHashOf = (key: string, tenant: string | null | undefined): string =>
  sha256(key) + (typeof tenant === "string" ? sha256(tenant) : "");

/** The quotes keep a name from being found inside another. */
export const tagOf = (kind: "tool" | "signer" | "user" | "requester", name: string): string =>
  `\n${kind} ${JSON.stringify(name)}`;

/** The values of `details`, `search_text` and `tags`. */
export function detailColumns(details: Details = NO_DETAILS): SqlValue[] {
  const { shown, texts, tools, signers, users, requester } = details;
  const tags = [
    ...tools.map((name) => tagOf("tool", name)),
    ...signers.map((key) => tagOf("signer", key)),
    ...users.map((name) => tagOf("user", name)),
    tagOf("requester", requester),
  ];
  return [JSON.stringify(shown), searchForm(texts.join("\n")), tags.join("")];
}

/** Keeps a plan's key for lists, where the store would otherwise have only its hash. */
export function showKey(id: string, key: string): Script<unknown> {
  return query(
    "UPDATE streams SET shown_key = ?, search_key = ? WHERE id = ?",
    storable(key),
    searchForm(key),
    id,
  );
}

/** Some of the streams that were stored before there were details, newest first. */
export function withoutDetails(): Script<{ id: string }[]> {
  return query("SELECT id FROM streams WHERE details IS NULL ORDER BY number DESC LIMIT 500");
}

/** Leaves a row that a commit has filled in meanwhile. With that in the WHERE, Postgres may scan all unfilled rows for each. */
export function* fillDetails(rows: ReadonlyMap<string, Details>): Script<void> {
  const sql = `UPDATE streams SET details = COALESCE(details, ?), search_text = COALESCE(search_text, ?),
    tags = COALESCE(tags, ?) WHERE id = ?`;
  // One order for all processes, so that none can deadlock.
  for (const id of [...rows.keys()].sort()) yield* query(sql, ...detailColumns(rows.get(id)), id);
}
