type ReadOnlyValue<Value> =
  Value extends Map<infer Key, infer Member>
    ? ReadonlyMap<Key, Member>
    : Value extends Set<infer Member>
      ? ReadonlySet<Member>
      : Value extends (infer Member)[]
        ? readonly Member[]
        : Value;

/** An object whose fields and collections cannot be changed, and that lacks the methods in `Writers`. */
export type ReadOnly<T, Writers extends keyof T = never> = {
  readonly [Key in keyof T as Exclude<Key, Writers>]: ReadOnlyValue<T[Key]>;
};
