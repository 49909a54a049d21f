/** What stands in a result for a part that JSON cannot hold, such as a promise or a getter. */
export const unstored = (name: string): string => `[not stored: ${name}]`;

export const ANY_UNSTORED = /^\[not stored: [^\]]*\]$/;

export const isUnstored = (value: unknown): value is string =>
  typeof value === "string" && value.startsWith("[not") && ANY_UNSTORED.test(value);
