import type { Constraint } from "./document.js";

/** The secret's name, when the constraint's whole `from` is one. */
export function secretOf(constraint: Constraint): string | undefined {
  return /^\s*secrets\.(\w+)\s*$/.exec(constraint.from ?? "")?.[1];
}

/** The text that replaces a secret's value everywhere except in the tool's handler. */
export function secretPlaceholder(name: string): string {
  return `[secret ${name}]`;
}

export const ANY_SECRET_PLACEHOLDER = /\[secret [\w.-]+\]/i;
