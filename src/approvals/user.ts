import type { Person } from "../state/statement.js";
import { InputError } from "../util/errors.js";
import { checkName, optionalName } from "../util/names.js";

/** Somebody whom the application has signed in. */
export interface User {
  name: string;
  roles?: readonly string[] | undefined;
  /** If it is given, the user can answer only for this tenant. */
  tenant?: string | undefined;
}

/** Takes only these keys, so that an application can pass its own record of the user. Throws InputError. */
export function parseUser(option: string, given: User): Person & Pick<User, "tenant"> {
  const { name, roles = [], tenant } = (given ?? {}) as Partial<Record<keyof User, unknown>>;
  if (!Array.isArray(roles)) throw new InputError(`${option}.roles must be a list.`);
  return {
    name: checkName(`${option}.name`, name),
    roles: [...new Set(roles.map((role) => checkName(`Each of ${option}.roles`, role)))],
    tenant: optionalName(`${option}.tenant`, tenant),
  };
}
