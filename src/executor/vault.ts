import { decrypt, encrypt } from "../approvals/cipher.js";
import type { Keyring } from "../approvals/keys.js";
import type { Json } from "../util/json.js";

/** Keeps what an undo needs, and the journal may not show, encrypted under a key that is not in the store. */
export class Vault {
  constructor(private readonly keyring: Keyring) {}

  /** Makes sure that there is a key, so that encrypting cannot fail after a call has run. */
  prepare(): void {
    this.keyring.vaultKey();
  }

  encrypt(value: Json): string {
    return encrypt(this.keyring.vaultKey(), JSON.stringify(value));
  }

  /** Undefined if it was encrypted under another key. */
  decrypt(encrypted: string): Json | undefined {
    try {
      return JSON.parse(decrypt(this.keyring.vaultKey(), encrypted)) as Json;
    } catch {
      return undefined;
    }
  }
}
