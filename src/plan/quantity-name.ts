const MONEY = /(?:amount|total|price|(?:^|[^a-z])(?:cost|fee|sum|credit))$/;
const COUNT = /(?:quantity|(?:^|[^a-z])(?:qty|cents|credits))$/;

/** A position in a list, `*` and `value` name nothing. */
function nameIn(path: readonly string[]): string {
  const key = path.findLast((each) => !/^(\d+|\*|value)$/.test(each)) ?? "";
  return key.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase();
}

/** Whether the value at this path has a name like `amount` or `quantity`. */
export function hasQuantityName(path: readonly string[]): boolean {
  const name = nameIn(path);
  return MONEY.test(name) || COUNT.test(name);
}

export function hasMoneyName(path: readonly string[]): boolean {
  return MONEY.test(nameIn(path));
}
