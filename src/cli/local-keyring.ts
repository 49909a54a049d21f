import { dirname, resolve } from "node:path";
import { findConfig, Keyring } from "../internal.js";
import type { Context } from "./context.js";

/** The local user's keys. No configuration is needed, but one that names a `home` is followed, or its commands would use another key. */
export async function localKeyring(context: Context, configFile: string | undefined): Promise<Keyring> {
  const { home, file = "." } = (configFile ?? findConfig()) === undefined ? {} : await context.config();
  return new Keyring(home === undefined ? undefined : resolve(dirname(file), home));
}
