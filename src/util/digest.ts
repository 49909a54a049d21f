import { hash } from "node:crypto";
import { canonicalJson } from "./json.js";

export function sha256(content: string | Buffer): string {
  return hash("sha256", content);
}

/** SHA-256 of the RFC 8785 form, in hexadecimal. */
export function digestOf(value: object): string {
  return sha256(canonicalJson(value));
}
