import { randomBytes } from "node:crypto";
import { configOf, PASSPHRASE } from "./config.mjs";

/**
 * Opens an orchestrator for one plan or scope, hands it to `action`, and closes it. `options` has:
 * `version` (the package under use), `store`, `keys`, `now`, `id`, and `record`, which is told of each call.
 */
export async function asUser(options, action) {
  const { version, store, keys, now, id, record, change, onCall } = options;
  let nextId;
  const config = {
    ...configOf(version, keys, (call, { planId, idempotencyKey }) => {
      record({ ...call, plan: planId, key: idempotencyKey });
      return onCall?.(call);
    }),
    store,
    clock: () => now,
    newId: () => nextId ?? randomBytes(4).toString("hex"),
  };
  const orchestrator = await version.createOrchestrator({ ...config, ...change?.(config, options) });
  try {
    return await action({
      ...options,
      orchestrator,
      as: (changes, next) => asUser({ ...options, ...changes }, next),
      signerOf: (name) => new version.Keyring(`${keys}/${name}`).signer(PASSPHRASE),
      /** What `create` stores gets the scenario's id. */
      naming(create) {
        nextId = id;
        return create().finally(() => (nextId = undefined));
      },
    });
  } finally {
    await orchestrator.close();
  }
}
