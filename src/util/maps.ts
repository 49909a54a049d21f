/** The map's value for a key. If it has none, `create` makes one and the map keeps it. */
export function getOrCreate<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  if (!map.has(key)) map.set(key, create());
  return map.get(key)!;
}

export function increment<Key>(counts: Map<Key, number>, key: Key): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** Works out a value once for each object, and keeps it for as long as that object lives. */
export function memoFor<Key extends object, Value, Context = void>(
  make: (key: Key, context: Context) => Value,
): (key: Key, context: Context) => Value {
  const made = new WeakMap<Key, Value>();
  return (key, context) => {
    let value = made.get(key);
    if (value === undefined) made.set(key, (value = make(key, context)));
    return value;
  };
}
