import type { RE2JS } from "re2js";
import lazy from "./lazy-modules.cjs";

/** Regular expressions that match in linear time. The library is large, and most plans have no pattern. */
export function re2(): typeof RE2JS {
  return lazy.re2js().RE2JS;
}
