import { sha256, type Outcome, type Review } from "../../internal.js";
import { html, type Content } from "../html.js";
import { confirmed, form, hint, reasonField, submit } from "./forms.js";
import { factList } from "./values.js";
import { reviewPath } from "./words.js";

const CANCEL = "Calls in flight finish, the plan's clean-up runs, and nothing else starts.";
const REVOKE = "Plans that run under it halt at their next write.";

function runForm({ id, calls, failures }: Outcome): Content {
  const hasBegun = calls.reads + calls.undoable + calls.irreversible > 0 || failures;
  return form({ id }, "run", [
    submit(hasBegun ? "Resume" : "Run"),
    hint("Runs it in this server. Leave this if an agent, a worker or a command is waiting to run it."),
  ]);
}

/** Stands for what an undo was said to reverse and leave. */
export const undoMark = (undo: Review["undo"]): string => sha256(JSON.stringify(undo ?? []));

function undoButton({ id, undo }: Review, isOpen: boolean): Content {
  const text = `${isOpen ? "Ends the run, with its clean-up, and reverses" : "Reverses"} its undoable calls, newest first.`;
  if (!undo) return undefined;
  const shown = html`<input type="hidden" name="shown" value="${undoMark(undo)}" />`;
  return confirmed({ id }, { verb: "undo", label: "Undo", text, fields: [factList(undo, "facts"), shown] });
}

function resultsLink({ id, sections, progress }: Review): Content {
  const isBatch = sections.some(({ steps }) => steps.some(({ batch }) => batch));
  return (
    isBatch && progress.length > 0 && html`<a class="button" href="${reviewPath(id)}/results">Results</a>`
  );
}

/** The actions that need no signature. */
export function controls(review: Review, plan: Outcome | undefined): Content[] {
  const { id, kind, type, status, preview } = review;
  if (kind === "scope")
    return status === "approved"
      ? [confirmed({ id }, { verb: "revoke", label: "Revoke", text: REVOKE, fields: reasonField() })]
      : [];
  if (!plan) return [];
  const isIdle = type === "none" && !plan.isUnderWay;
  const isUnfinished =
    status === "approved" ||
    status === "running" ||
    (status === "failed" &&
      (plan.expiresAt !== undefined || (plan.standing === "resumable" && !plan.hasSignedUndo)));
  return [
    isIdle && isUnfinished && runForm(plan),
    plan.isRenewable &&
      form({ id }, "renew", [submit("Renew"), hint("Asks for it again. It goes on from where it stands.")]),
    type !== "skip" && resultsLink(review),
    (isIdle || type === "amendment") && undoButton(review, isUnfinished || type === "amendment"),
    type === "none" &&
      isUnfinished &&
      confirmed({ id }, { verb: "cancel", label: "Cancel the run", text: CANCEL, fields: reasonField() }),
    isIdle &&
      isUnfinished &&
      !preview &&
      html`<a class="aside small" href="${reviewPath(id)}?view=preview">Preview with today's data</a>`,
  ].filter(Boolean);
}
