// The vault key is tried by the scenario undo-from-vault.
import { createPublicKey, verify } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Keyring } from "../../dist/approvals/keys.js";
import { PASSPHRASE } from "./support/config.mjs";
import { keys, readFixture } from "./support/fixtures.js";

test.each([
  ["plain", "operator", undefined],
  ["protected", "finance-1", PASSPHRASE],
])("the release's %s key signs as the same person", async (_kind, name, passphrase) => {
  const { publicKey } = JSON.parse(readFixture("keys", name, "approver.key"));
  const keyring = new Keyring(join(keys, name));
  expect(keyring.info()).toMatchObject({ publicKey, isProtected: passphrase !== undefined });

  const signature = Buffer.from(await keyring.signer(passphrase).sign("text"), "base64url");
  const jwk = { kty: "OKP", crv: "Ed25519", x: publicKey.replace("ed25519:", "") };
  expect(verify(null, Buffer.from("text"), createPublicKey({ key: jwk, format: "jwk" }), signature)).toBe(
    true,
  );
});

test("the release's protected key still needs its passphrase", () => {
  expect(() => new Keyring(join(keys, "finance-1")).signer()).toThrow(
    expect.objectContaining({ name: "RefusedError", reason: "signature" }),
  );
});
