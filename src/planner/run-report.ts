import type { PlanDocument } from "../plan/document.js";
import type { Json, JsonObject } from "../util/json.js";
import { firstLines } from "../util/words.js";
import { ANSWER, GOAL_UNMET, SUBMIT_PLAN } from "./function-names.js";
import { dataBlock } from "./prompt-parts.js";

/** What a model is told about the run of its plan. Masks have been applied. */
export interface RunReport {
  document: PlanDocument;
  isEdited: boolean;
  /** The reads that it made while planning. */
  reads: { tool: string; args: JsonObject; result?: Json | undefined; error?: string | undefined }[];
  calls: {
    step: string | undefined;
    why: string | undefined;
    tool: string;
    args: JsonObject;
    outcome: string;
    result?: Json | undefined;
    problem?: string | undefined;
  }[];
  /** Steps that made no call, or not all of them, with the reason. */
  leftOut: string[];
  /** Why it stopped, unless it finished. */
  cause: string | undefined;
  /** Why no step can be added, if that is so. */
  whyClosed: string | undefined;
}

const READ_CHARACTERS = 100_000;
const CALL_CHARACTERS = 200_000;

export function describeRun({ isEdited, reads, calls, leftOut, cause }: RunReport): string {
  const failed = calls.filter(({ problem }) => problem !== undefined);
  return [
    reads.length > 0 && `What you read while planning:\n${dataBlock(reads as Json, READ_CHARACTERS)}`,
    isEdited && "I edited your plan before I signed it. Where it differs from my goal, I meant the edit.",
    `The calls of the plan, in order:\n${dataBlock(calls as Json, CALL_CHARACTERS)}`,
    // A long list is cut, and these must not go with it.
    calls.length > 50 && failed.length > 0 && `Those that had a problem:\n${dataBlock(failed as Json)}`,
    calls.length > 50 && `The last calls:\n${dataBlock(calls.slice(-10) as Json)}`,
    leftOut.length > 0 &&
      `Left out, each with the reason. Any that is also among the calls above was sent, and may have had an effect. If a person left it out, do not propose it again:\n- ${firstLines(leftOut, 30).join("\n- ")}`,
    cause !== undefined && `The run stopped before its end:\n${dataBlock(cause)}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function howToGoOn({ document, whyClosed }: RunReport): string {
  if (whyClosed) return `No step can be added: ${whyClosed}. Call ${ANSWER} or ${GOAL_UNMET}.`;
  const { steps, onFailure, finally: cleanUp } = document;
  return `The plan. Its "finally" runs after your last round. ${GOAL_UNMET} takes nothing back, so add steps first for whatever must not stay:\n${dataBlock({ steps, onFailure, finally: cleanUp } as unknown as Json)}

If more must be done, give ${SUBMIT_PLAN} only the steps to add, under new ids. They can read the results above as steps.<id>. Earlier steps that have not run are dropped, so add again those that are still needed. Never repeat a call that has had its effect.`;
}
