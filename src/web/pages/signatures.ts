import type { Request, ReviewSigning } from "../../internal.js";
import { html, type Content } from "../html.js";
import { factList } from "./values.js";
import { reviewPath } from "./words.js";

const isSkip = ({ answer }: ReviewSigning["given"][number]): boolean => answer.action === "skip";

/** Only equal answers add up, so a halt that colleagues have only skipped opens as that skip. */
export function opensAsSkip(request: Request | undefined, signing: ReviewSigning | undefined): boolean {
  return request?.type === "amendment" && Boolean(signing?.given.length) && signing!.given.every(isSkip);
}

/** The reason that the first to skip gave, for the next to start from. */
export const skipReason = (signing: ReviewSigning | undefined): string | undefined =>
  signing?.given.find(isSkip)?.reason;

/** By element id. Until somebody has signed, the quorum is one of the details. From then on it leads the page. */
export function signatureRegions(
  id: string,
  signing: ReviewSigning | undefined,
  showsHalt: boolean,
): { signed: Content; quorum: Content } {
  const { given = [], facts = [] } = signing ?? {};
  if (given.length === 0 || facts.length === 0)
    return { signed: undefined, quorum: factList(facts, "facts") };
  const skip = html`<p><a href="${reviewPath(id)}?view=skip">Review that skip</a></p>`;
  const anew = html`<p><a href="${reviewPath(id)}">Review it as it is now</a></p>`;
  const signed = html`<div class="card signed stack">
    ${factList(facts)} ${showsHalt && given.some(isSkip) && skip}
    ${given.some(({ differs }) => differs) && anew}
  </div>`;
  return { signed, quorum: undefined };
}
