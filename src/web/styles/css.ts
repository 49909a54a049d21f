/** Marks a style sheet, so that the formatter and editors treat it as one. */
export const css = String.raw;
