import { InputError } from "../util/errors.js";
import { query, type Dialect, type Driver, type Script } from "./driver.js";

/** Each entry takes a store to the next format version. A released entry never changes. */
const MIGRATIONS: readonly ((dialect: Dialect) => string[])[] = [
  ({ generatedKey, wideKey }) => [
    "CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    // One row for each plan or scope. `head_seq` and `head_hash` are authoritative, and the rest only serves lists.
    `CREATE TABLE streams (
      number ${generatedKey},
      id TEXT NOT NULL UNIQUE,
      kind TEXT NOT NULL,
      caller_key TEXT UNIQUE,
      status TEXT NOT NULL,
      waiting TEXT,
      created_at BIGINT NOT NULL,
      expires_at BIGINT,
      head_seq BIGINT NOT NULL,
      head_hash TEXT NOT NULL,
      summary TEXT NOT NULL
    )`,
    "CREATE INDEX streams_by_kind ON streams (kind, number)",
    "CREATE INDEX streams_by_status ON streams (kind, status, number)",
    "CREATE INDEX streams_waiting ON streams (number) WHERE waiting IS NOT NULL",
    // The key is the stream's number times 2^32 plus the event's own, so an append touches one tree.
    `CREATE TABLE events (place ${wideKey}, body TEXT NOT NULL, hash TEXT NOT NULL, topic TEXT, topic_at BIGINT)`,
    "CREATE INDEX events_by_topic ON events (topic, topic_at) WHERE topic IS NOT NULL",
    "CREATE TABLE leases (holder TEXT PRIMARY KEY, machine TEXT NOT NULL, pid BIGINT NOT NULL, expires_at BIGINT NOT NULL)",
    `CREATE TABLE deliveries (
      stream_id TEXT NOT NULL,
      digest TEXT NOT NULL,
      target TEXT NOT NULL,
      noticed_at BIGINT NOT NULL,
      grouped INTEGER NOT NULL,
      attempts BIGINT NOT NULL,
      due_at BIGINT NOT NULL,
      delivered_at BIGINT,
      error TEXT,
      PRIMARY KEY (stream_id, digest, target)
    )`,
    "CREATE INDEX deliveries_by_target ON deliveries (target, grouped, due_at)",
  ],
  () => [
    "ALTER TABLE streams ADD COLUMN due_at BIGINT",
    "CREATE INDEX streams_due ON streams (due_at) WHERE due_at IS NOT NULL",
    // Any of these may owe its clean-up. Each is looked at once.
    `UPDATE streams SET due_at = COALESCE(expires_at, 0)
     WHERE kind = 'plan' AND (expires_at IS NOT NULL OR status IN ('cancelled', 'rejected'))`,
    // Format 1 listed calls that failed or were undone as made. A plan that completed in one go had none.
    `UPDATE streams SET due_at = 0
     WHERE kind = 'plan' AND status NOT IN ('pending', 'running') AND (status <> 'completed' OR number IN (
       SELECT place / 4294967296 FROM events WHERE topic = 'started' GROUP BY 1 HAVING COUNT(*) > 1))`,
  ],
  ({ keyedTable }) => [
    // What each plan has sent, by a hash of its effect. `identity` is set where that comes from a tool's `once`.
    `CREATE TABLE effects (
      key TEXT NOT NULL,
      stream BIGINT NOT NULL,
      seq BIGINT NOT NULL,
      at BIGINT NOT NULL,
      standing TEXT NOT NULL,
      holder TEXT,
      identity TEXT,
      PRIMARY KEY (key, stream, seq)
    ) ${keyedTable}`,
    // A call is still found after its tool's `once` has changed.
    "CREATE INDEX effects_by_identity ON effects (identity) WHERE identity IS NOT NULL",
    // The calls of the plans up to this one are added when they are first needed.
    "INSERT INTO meta (name, value) SELECT 'unindexed', CAST(number AS TEXT) FROM streams ORDER BY number DESC LIMIT 1",
    "CREATE TABLE locks (name TEXT PRIMARY KEY, stream BIGINT NOT NULL)",
    "ALTER TABLE leases ADD COLUMN stream_id TEXT",
    // Their processes may have died, and left no lease that names them.
    "UPDATE streams SET due_at = 0 WHERE kind = 'plan' AND status = 'running'",
    // What lists show and search beyond the summary. Where `details` is null, a list fills them in from the journal.
    "ALTER TABLE streams ADD COLUMN details TEXT",
    "ALTER TABLE streams ADD COLUMN search_text TEXT",
    "ALTER TABLE streams ADD COLUMN tags TEXT",
    "CREATE INDEX streams_without_details ON streams (number) WHERE details IS NULL",
    // `caller_key` is a hash, so the keys of earlier rows stay unknown.
    "ALTER TABLE streams ADD COLUMN shown_key TEXT",
    "ALTER TABLE streams ADD COLUMN search_key TEXT",
    "CREATE TABLE failures (stream_id TEXT NOT NULL, calls BIGINT NOT NULL, failed_at BIGINT NOT NULL, PRIMARY KEY (stream_id, calls))",
    "CREATE INDEX failures_by_time ON failures (failed_at)",
    // These indexes are partial, so that a store with no tenants or conversations does not pay for them.
    "ALTER TABLE streams ADD COLUMN tenant TEXT",
    "CREATE INDEX streams_by_tenant ON streams (tenant, number) WHERE tenant IS NOT NULL",
    "CREATE INDEX streams_by_tenant_status ON streams (tenant, kind, status, number) WHERE tenant IS NOT NULL",
    "CREATE INDEX streams_waiting_by_tenant ON streams (tenant, number) WHERE tenant IS NOT NULL AND waiting IS NOT NULL",
    "ALTER TABLE streams ADD COLUMN conversation TEXT",
    "CREATE INDEX streams_by_conversation ON streams (conversation, number) WHERE conversation IS NOT NULL",
    // Empty for a request that has no tenant.
    "ALTER TABLE deliveries ADD COLUMN tenant TEXT NOT NULL DEFAULT ''",
    "CREATE TABLE snapshots (stream BIGINT PRIMARY KEY, body TEXT NOT NULL, hash TEXT NOT NULL)",
  ],
];

function* readMeta(dialect: Dialect): Script<{ version: number; id?: string }> {
  if ((yield* query(dialect.hasSchema)).length === 0) return { version: 0 };
  const rows = yield* query<{ name: string; value: string }>("SELECT name, value FROM meta");
  const meta = Object.fromEntries(rows.map(({ name, value }) => [name, value]));
  const version = Number(meta.version);
  if (!(version <= MIGRATIONS.length)) {
    throw new InputError(
      `The store has format version ${meta.version}, and this asplanned reads up to ${MIGRATIONS.length}. Upgrade to a newer asplanned. Nothing was changed.`,
    );
  }
  return { version, id: meta.id };
}

function* upgrade(dialect: Dialect, newId: string): Script<string> {
  if (dialect.lockSchema) yield dialect.lockSchema;
  const { version, id = newId } = yield* readMeta(dialect);
  for (const migration of MIGRATIONS.slice(version)) for (const sql of migration(dialect)) yield* query(sql);
  yield* query(
    "INSERT INTO meta (name, value) VALUES ('id', ?), ('version', ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
    id,
    String(MIGRATIONS.length),
  );
  return id;
}

/** Brings the store to the current format, and returns its id. */
export async function migrate(driver: Driver, newId: string): Promise<string> {
  const { version, id } = await driver.read(readMeta(driver.dialect));
  return version === MIGRATIONS.length && id !== undefined
    ? id
    : driver.write(upgrade(driver.dialect, newId));
}
