import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import * as asplanned from "asplanned";
import { inject } from "vitest";
import { z } from "zod";
import { Keyring } from "../../../dist/approvals/keys.js";
import { OPENED_AT } from "./config.mjs";
import { asUser } from "./user.mjs";

export const FIXTURES = fileURLToPath(new URL("../0.1.0", import.meta.url));
export const readFixture = (...path: string[]) => readFileSync(join(FIXTURES, ...path), "utf8");

// Test files share this module, so the folder lasts as long as the run.
export const folder = mkdtempSync(join(inject("scratch"), "released-"));

/** A copy, so that no version can write to the fixtures. */
export const keys = join(folder, "keys");
cpSync(join(FIXTURES, "keys"), keys, { recursive: true });

/** Each copy of a store has a machine of its own, or it would count as one that has gone back in time. */
function keysFor(store: string): string {
  const own = join(folder, `keys-${createHash("sha256").update(store).digest("hex")}`);
  if (!existsSync(own)) cpSync(join(FIXTURES, "keys"), own, { recursive: true });
  return own;
}

/** By id, what the release recorded of each plan and scope in a database. */
export function reportedBy(database: string) {
  const lines = readFixture(database, "reported.jsonl").trim().split("\n");
  return new Map(lines.map((line) => JSON.parse(line)).map((each) => [each.head.id, each]));
}

/** Opens a store with this version, an hour after the release wrote it. */
export function asLaterUser(options: { store: string; id?: string; record?: (call) => void }, action) {
  const refuse = ({ tool }) => {
    throw new Error(`No call was expected, and ${tool} got one.`);
  };
  return asUser(
    {
      version: { ...asplanned, Keyring, z },
      keys: keysFor(options.store),
      now: OPENED_AT,
      record: refuse,
      ...options,
    },
    action,
  );
}
