import type { User } from "../approvals/user.js";
import type { Deps } from "../deps.js";
import { ownerOf, type Owner } from "../plan/owner.js";
import type { Requester } from "../state/statement.js";
import { InputError, messageOf } from "../util/errors.js";
import { copyJson, isObject, type Json } from "../util/json.js";
import { checkName, optionalName } from "../util/names.js";

// Whom an application says that a plan or scope is for, and who asks for it.

/** The review shows all of it. */
const LONGEST_CONTEXT = 4000;

export interface RequesterOptions {
  /** The application's user who asks. Default: the local user. */
  requester?: string | User | undefined;
}

export interface OwnerOptions extends RequesterOptions {
  tenant?: string | undefined;
  /** JSON that each handler gets as `context.context`. It is stored, shown and signed. */
  context?: object | undefined;
}

function copyContext({ secrets }: Deps, given: unknown): Owner["context"] {
  let context: Json;
  try {
    context = copyJson(given);
  } catch (cause) {
    throw new InputError(`A value in the context ${messageOf(cause)}.`, [], { cause });
  }
  if (!isObject(context) || JSON.stringify(context).length > LONGEST_CONTEXT)
    throw new InputError(`The context must be an object of ${LONGEST_CONTEXT} characters at most, as JSON.`);
  if (secrets.appearIn(context))
    throw new InputError("The context holds the value of a secret, which may not be stored.");
  return Object.keys(context).length > 0 ? context : undefined;
}

/** Throws InputError. */
export function parseOwner(deps: Deps, { tenant, context }: OwnerOptions): Owner {
  return ownerOf({
    tenant: optionalName("tenant", tenant),
    context: context === undefined ? undefined : copyContext(deps, context),
  });
}

/** An application's process is not a person, so where it named the `earlier` requester and names none now, that one stays. */
export function requesterOf(
  { trust }: Deps,
  { requester }: RequesterOptions,
  earlier?: Requester,
): Requester {
  if (requester === undefined) return earlier?.isUser ? earlier : trust.localRequester();
  return { name: requesterName(requester), isUser: true };
}

/** Throws InputError. */
export function requesterName(requester: string | User): string {
  return checkName("requester", typeof requester === "object" ? requester?.name : requester);
}
