import { decrypt, encrypt } from "../approvals/cipher.js";
import type { Keyring } from "../approvals/keys.js";
import type { Json } from "../util/json.js";

/** Keeps what an undo needs, and the journal may not show, encrypted under a key that is not in the store. */
export class Vault {
  readonly #keyring: Keyring;

  constructor(keyring: Keyring) {
    this.#keyring = keyring;
  }

  /** Makes sure that there is a key, so that sealing cannot fail after a call has run. */
  prepare(): void {
    this.#keyring.vaultKey();
  }

  seal(value: Json): string {
    return encrypt(this.#keyring.vaultKey(), JSON.stringify(value));
  }

  /** Undefined if it was sealed under another key. */
  open(sealed: string): Json | undefined {
    try {
      return JSON.parse(decrypt(this.#keyring.vaultKey(), sealed)) as Json;
    } catch {
      return undefined;
    }
  }
}
