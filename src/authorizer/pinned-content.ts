import { diverge, placeOf, type Placement } from "../divergence/placement.js";
import type { Call } from "../plan/call.js";
import { fileKeyOf, pinnedPathsOf } from "../plan/pinned-file.js";
import type { Facts, Refusal } from "./decision.js";

/** Refuses a call that names a file whose text is not the one that was signed. One that `isAhead` may name a file that a step has yet to write. */
export function checkContent(
  call: Call,
  placement: Placement,
  facts: Facts,
  isAhead = false,
): Refusal | undefined {
  if (!call.tool.pinContent) return undefined;
  for (const path of pinnedPathsOf(call.tool, call.args)) {
    const place = { step: placement.step.id, path };
    const signed = facts.state.files.get(fileKeyOf(place));
    const now = facts.readFile(call.tool, path);
    if (typeof now === "string") {
      if (signed || !isAhead) return { kind: "invalid", reason: `${path} cannot be shown: ${now}` };
    } else if (now.digest !== signed?.digest) {
      const message = signed
        ? `${path} has changed since it was signed`
        : `nobody has signed the text of ${path}`;
      return diverge("content", call, message, { ...placeOf(placement), file: { ...place, ...now } });
    }
  }
  return undefined;
}
