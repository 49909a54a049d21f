// A scenario, under the id of its plan or scope:
//   history  what the release did. Only the generator runs it.
//   stored   what `show` gives when the store is opened: the status, and each waiting divergence's kind
//   resume   what a user then does with this version
//   calls    every call that the tools receive from that, in order
//   ends     what `show` gives afterwards
import agents from "./agents.mjs";
import approvals from "./approvals.mjs";
import exported from "./exported.mjs";
import failures from "./failures.mjs";
import halts from "./halts.mjs";
import miscalculated from "./miscalculated.mjs";
import queued from "./queued.mjs";
import runs from "./runs.mjs";
import scopes from "./scopes.mjs";
import undos from "./undos.mjs";

export { exported, miscalculated, queued };
export const ordinary = { ...approvals, ...runs, ...halts, ...failures, ...agents, ...undos, ...scopes };

/** Every scenario in the store of this database. */
export const scenariosOf = (database) => ({
  ...ordinary,
  ...exported,
  ...miscalculated,
  ...(database === "postgres" && queued),
});
