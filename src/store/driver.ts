export type SqlValue = string | number | bigint | null;
export type Row = Record<string, SqlValue>;

/** One statement, with `?` for each parameter. */
export interface Query {
  sql: string;
  params: readonly SqlValue[];
}

/**
 * Database work that runs on either driver: it yields queries and receives their rows. SQLite runs a script
 * synchronously, so no other code in the process can wait on its lock. Nothing is known to be stored until
 * `write` resolves.
 */
export type Script<T> = Generator<Query, T, Row[]>;

/** `Selected` is the shape of a row. On both drivers, an integer of any width comes as a number. */
export function* query<Selected = Row>(sql: string, ...params: SqlValue[]): Script<Selected[]> {
  return (yield { sql, params }) as Selected[];
}

/** The few pieces of SQL that differ between the databases. */
export interface Dialect {
  /** The column type of an integer primary key that the database assigns. */
  generatedKey: string;
  /** The column type of a 64-bit primary key. */
  wideKey: string;
  /** Follows the columns of a table that is only ever read by its primary key. */
  keyedTable: string;
  /** The database's clock, in milliseconds since 1970. */
  nowMs: string;
  /** The function that gives where its second argument stands in its first, or 0. It knows no wildcards. */
  position: string;
  /** Makes other writers of these streams wait until this transaction ends. Absent where a transaction already does. */
  lock?(this: void, numbers: readonly number[]): Query;
  lockSchema?: Query;
  /** Gives a row when the `meta` table exists. */
  hasSchema: string;
  /** Hands a plan to the workers. Absent where there are none. */
  enqueue?(id: string): Query;
}

export interface Driver {
  readonly dialect: Dialect;
  /** Runs a script that changes nothing. */
  read<T>(script: Script<T>): Promise<T>;
  /**
   * Runs a script as one transaction. Without `durable`, a power cut may lose it, though never
   * one that a later durable transaction follows. What the script throws passes through; a fault
   * of the database is an InfrastructureError.
   */
  write<T>(script: Script<T>, durable?: boolean): Promise<T>;
  close(): Promise<void>;
}
