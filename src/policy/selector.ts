import picomatch from "picomatch";
import type { Reversibility } from "../plan/tool-contract.js";
import type { Selector } from "./rule.js";

/** Matches whole names. `*` also matches dots and slashes, which mean nothing in a tool's name. */
function globMatcher(globs: string | readonly string[]): (name: string) => boolean {
  const matchers = [globs].flat().map((glob) => {
    return /[*?[{]/.test(glob) ? picomatch(glob, { dot: true, bash: true }) : (name: string) => name === glob;
  });
  return (name) => matchers.some((matches) => matches(name));
}

export interface CompiledSelector {
  coversTool(tool: { name: string; capability?: string | undefined }): boolean;
  coversClass(reversibility: Reversibility): boolean;
}

export function compileSelector(selector: Selector): CompiledSelector {
  const named = selector.tool === undefined ? undefined : globMatcher(selector.tool);
  const capable = selector.capability === undefined ? undefined : globMatcher(selector.capability);
  const classes = selector.class === undefined ? undefined : [selector.class].flat();
  return {
    coversTool: ({ name, capability }) => (named?.(name) ?? true) && (capable?.(capability ?? name) ?? true),
    coversClass: (reversibility) => classes?.includes(reversibility) ?? true,
  };
}
