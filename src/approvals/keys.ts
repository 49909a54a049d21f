import {
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  randomBytes,
  scryptSync,
  sign,
  verify,
  type KeyObject,
} from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import envPaths from "env-paths";
import { InputError, messageOf, RefusedError } from "../util/errors.js";
import { decrypt, encrypt } from "./cipher.js";

export const PUBLIC_KEY = /^ed25519:[\w-]{43}$/;

/** Whatever holds an approver's private key. */
export interface Signer {
  /** `ed25519:` and the key in base64url. */
  readonly publicKey: string;
  /** The Ed25519 signature of the text, in base64url. */
  sign(text: string): string | Promise<string>;
}

export interface KeyInfo {
  publicKey: string;
  /** Whether a passphrase is needed to sign with it. */
  isProtected: boolean;
  file: string;
}

interface KeyFile {
  publicKey: string;
  /** PKCS #8 in PEM form; encrypted when there is a salt. */
  privateKey: string;
  salt?: string;
}

function signerOf(privateKey: KeyObject): Signer {
  return {
    publicKey: `ed25519:${createPublicKey(privateKey).export({ format: "jwk" }).x}`,
    sign: (text) => sign(null, Buffer.from(text), privateKey).toString("base64url"),
  };
}

/** A key that exists only in memory. */
export function generateSigner(): Signer {
  return signerOf(generateKeyPairSync("ed25519").privateKey);
}

/** The signer for an Ed25519 private key in PEM form, as `openssl genpkey -algorithm ed25519` writes it. Throws InputError. */
export function createSigner(pem: string): Signer {
  const message = "The key must be an Ed25519 private key in PEM form, with no passphrase.";
  let key: KeyObject;
  try {
    key = createPrivateKey(pem);
  } catch (cause) {
    throw new InputError(message, [], { cause });
  }
  if (key.asymmetricKeyType !== "ed25519") throw new InputError(message);
  return signerOf(key);
}

export function isSignedBy(publicKey: string, text: string, signature: string): boolean {
  if (!PUBLIC_KEY.test(publicKey)) return false;
  const key = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x: publicKey.slice(8) }, format: "jwk" });
  return verify(null, Buffer.from(text), key, Buffer.from(signature, "base64url"));
}

function deriveKey(passphrase: string, salt: string): Buffer {
  return scryptSync(passphrase.normalize(), salt, 32, { N: 2 ** 17, maxmem: 256 * 1024 * 1024 });
}

function keyFileOf(privateKey: KeyObject, passphrase: string | undefined): string {
  const { publicKey } = signerOf(privateKey);
  const pem = privateKey.export({ format: "pem", type: "pkcs8" }).toString();
  const salt = randomBytes(16).toString("base64url");
  const stored: KeyFile = passphrase
    ? { publicKey, privateKey: encrypt(deriveKey(passphrase, salt), pem), salt }
    : { publicKey, privateKey: pem };
  return `${JSON.stringify(stored, null, 2)}\n`;
}

/** The local user's keys, in `ASPLANNED_HOME` or the user's configuration folder. */
export class Keyring {
  readonly home: string;
  readonly #file: string;
  #vaultKey: Buffer | undefined;

  constructor(home = process.env.ASPLANNED_HOME || envPaths("asplanned", { suffix: "" }).config) {
    this.home = resolve(home);
    this.#file = join(this.home, "approver.key");
  }

  /** Undefined while there is no key. */
  info(): KeyInfo | undefined {
    const stored = this.#read();
    return (
      stored && { publicKey: stored.publicKey, isProtected: stored.salt !== undefined, file: this.#file }
    );
  }

  /** Makes the key unless there is one. An existing key is never replaced. */
  create(passphrase?: string): KeyInfo {
    if (!existsSync(this.#file))
      this.#write(this.#file, keyFileOf(generateKeyPairSync("ed25519").privateKey, passphrase), "once");
    return this.info()!;
  }

  /** Makes the key on first use. */
  signer(passphrase = process.env.ASPLANNED_PASSPHRASE): Signer {
    this.create(passphrase);
    return signerOf(this.#unlock(passphrase));
  }

  /** Sets, changes or removes the passphrase. */
  protect(current: string | undefined, next: string | undefined): KeyInfo {
    this.create();
    this.#write(this.#file, keyFileOf(this.#unlock(current), next), "replace");
    return this.info()!;
  }

  /** Encrypts the masked values that an undo will need. It cannot approve anything. */
  vaultKey(): Buffer {
    const file = join(this.home, "vault.key");
    if (!this.#vaultKey && !existsSync(file)) this.#write(file, randomBytes(32).toString("base64"), "once");
    return (this.#vaultKey ??= Buffer.from(readFileSync(file, "utf8"), "base64"));
  }

  #read(): KeyFile | undefined {
    if (!existsSync(this.#file)) return undefined;
    try {
      const stored = JSON.parse(readFileSync(this.#file, "utf8")) as KeyFile;
      if (PUBLIC_KEY.test(stored.publicKey)) return stored;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw new InputError(`Cannot read the key: ${messageOf(error)}`);
    }
    throw new InputError(`${this.#file} is not an asplanned key.`);
  }

  #unlock(passphrase: string | undefined): KeyObject {
    const { privateKey, salt } = this.#read()!;
    if (salt === undefined) return createPrivateKey(privateKey);
    if (!passphrase)
      throw new RefusedError("signature", "The key is protected, and no passphrase was given.");
    try {
      return createPrivateKey(decrypt(deriveKey(passphrase, salt), privateKey));
    } catch {
      throw new RefusedError("signature", "The passphrase is wrong.");
    }
  }

  /** Writes atomically. With `once`, if two processes create the file at the same time, the first one's is kept. */
  #write(file: string, text: string, mode: "once" | "replace"): void {
    mkdirSync(this.home, { recursive: true, mode: 0o700 });
    const draft = `${file}.${randomBytes(6).toString("hex")}`;
    writeFileSync(draft, text, { mode: 0o600, flush: true });
    try {
      (mode === "once" ? linkSync : renameSync)(draft, file);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    } finally {
      rmSync(draft, { force: true });
    }
  }
}
