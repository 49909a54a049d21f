import { walkSteps } from "../plan/document.js";
import { expressionOf, unlessFaulty } from "../plan/expression.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import { expressionsOfStep } from "../plan/step-expressions.js";
import type { ToolPin } from "../plan/tool-contract.js";
import type { Details } from "../store/stream.js";
import { isObject, scalarsIn, textOf, type Json } from "../util/json.js";
import { getOrCreate, memoFor } from "../util/maps.js";
import { count } from "../util/words.js";
import type { StoredAmount } from "./asked-amounts.js";
import type { Covered } from "./covered.js";
import type { Request } from "./request.js";
import type { Grant } from "./signed-state.js";
import type { Answer, Requester, Signatory, Signature } from "./statement.js";

// What a list shows of a plan or scope beyond its summary. Masks apply when it is read, as the policy then has them.

const LONGEST_VALUE = 200;

export interface ShortParam {
  name: string;
  /** A long value is not cut, since a part of a masked value or of a secret could no longer be recognised. */
  value: Json;
  /** The names or pointers of the arguments that it goes into. */
  feeds: string[];
}

export interface ShownDetails {
  params?: ShortParam[];
  amounts?: StoredAmount[];
  tools?: Record<string, Pick<ToolPin, "capability">>;
  signers?: Signatory[];
  requester?: Requester;
  /** For the request that waits: what it would allow, and who has answered it. */
  open?: { covered: Covered[]; answers: (Signatory & { action: Answer["action"]; expiresAt: number })[] };
}

export interface Detailed {
  readonly id: string;
  readonly requester: Requester;
  readonly request: Request | undefined;
  covered(): Covered[];
  readonly resolved: { tools: Record<string, ToolPin> };
  readonly grants: readonly Grant[];
  readonly signatures: readonly Signature[];
}

function short(value: Json): Json {
  const isLong =
    (Array.isArray(value) && value.length > LONGEST_VALUE) || textOf(value).length > LONGEST_VALUE;
  if (!isLong) return value;
  if (Array.isArray(value)) return `(${count(value.length, "row")})`;
  return `(${isObject(value) ? count(Object.keys(value).length, "field") : count(textOf(value).length, "character")})`;
}

export const shortParams = memoFor(({ document, params }: ResolvedPlan): ShortParam[] => {
  const feeds = new Map<string, Set<string>>();
  for (const { step, group } of Object.keys(params).length > 0 ? walkSteps(document) : []) {
    const { forEach = "null" } = group?.step ?? step;
    for (const { path, source } of expressionsOfStep({ envelope: step.envelope, where: step.where })) {
      unlessFaulty(() => {
        const { params: names, variables, fields } = expressionOf(source);
        const targets = path[0] === "where" ? fields : [path[1]!];
        for (const name of [...names, ...(variables.has("item") ? expressionOf(forEach).params : [])])
          for (const target of targets) getOrCreate(feeds, name, () => new Set<string>()).add(target);
      });
    }
  }
  return Object.entries(params).map(([name, value]) => ({
    name,
    value: short(value),
    feeds: [...(feeds.get(name) ?? [])],
  }));
});

/** The texts that a parameter is found by: `name=value`, and each value inside it. */
export function paramTexts(name: string, value: Json): string[] {
  return [
    `${name}=${textOf(value)}`,
    ...(typeof value === "object" ? Array.from(scalarsIn(value), String) : []),
  ];
}

function signatoryIn({ statement: { approver, publicKey, as } }: Signature): Signatory {
  return { approver, publicKey, as };
}

export function detailsOf(
  state: Detailed,
  titles: string[],
  { params = [], amounts }: Pick<ShownDetails, "params" | "amounts"> = {},
): Details {
  const { id, resolved, grants, signatures, requester, request } = state;
  // Whoever signed a plan that was replaced before its first write has allowed nothing.
  const current = [
    ...grants.flatMap((grant) => (grant.isReplaced && !grant.hasWritten ? [] : grant.signatures)),
    ...signatures,
  ];
  const signers = [
    ...new Map(current.map(signatoryIn).map((each) => [`${each.publicKey} ${each.as?.name}`, each])).values(),
  ];
  const answers = signatures.map((signature) => {
    const { answer, expiresAt } = signature.statement;
    return { ...signatoryIn(signature), action: answer.action, expiresAt };
  });
  const tools = Object.entries(resolved.tools).map(
    ([name, { capability }]) => [name, { capability }] as const,
  );
  return {
    shown: {
      params,
      amounts,
      tools: Object.fromEntries(tools),
      signers,
      requester,
      open: request && { covered: state.covered(), answers },
    } satisfies ShownDetails,
    texts: [id, ...titles, ...params.flatMap(({ name, value }) => paramTexts(name, value))],
    tools: Object.keys(resolved.tools),
    signers: [...new Set(signers.map(({ publicKey }) => publicKey))],
    users: signers.flatMap((signer) => signer.as?.name ?? []),
    requester: requester.name,
  };
}
