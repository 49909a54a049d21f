import { parseArgumentPath } from "../util/pointer.js";
import type { Constraint, PlacedStep } from "./document.js";
import { isFreeText } from "./free-text.js";
import type { ToolContract } from "./tool-contract.js";
import type { Report } from "./validate-call.js";
import { suppliersOf } from "./validate-steps.js";

/** Whether the plan itself shows what the value can be. A bound that is not named here, such as a folder, does not. */
function isClosed(constraint: Constraint, placed: PlacedStep): boolean {
  const {
    from,
    in: members,
    pattern,
    each,
    min,
    max,
    sameItems,
    optional: _optional,
    ...others
  } = constraint;
  if (Array.isArray(members)) return true;
  const sources = [from, members].filter((source) => source !== undefined);
  if (sources.some((source) => suppliersOf(source, placed).length === 0)) return true;
  if (each) return isClosed(each, placed);
  if (sources.length > 0) return false;
  if (pattern !== undefined) return isPatternClosed(constraint);
  // What is left is a number, the list in args in another order, or the value in args made optional.
  return min !== undefined || max !== undefined || sameItems === true || Object.keys(others).length === 0;
}

function isPatternClosed(constraint: Constraint): boolean {
  try {
    return !isFreeText(constraint);
  } catch {
    return false;
  }
}

/** Refuses, in a model's plan, an argument that is code and that a model or a result would write after the review. */
export function validateCode(placed: PlacedStep, tool: ToolContract, report: Report): void {
  for (const [name, constraint] of Object.entries(placed.step.envelope ?? {})) {
    if (tool.code?.includes(parseArgumentPath(name)[0]!) && !isClosed(constraint, placed))
      report(
        ["envelope", name],
        "is code, so it may not be left open; write it in args, or list what it may be under in",
      );
  }
}
