import { EDITS } from "./document.js";
import { type Event, type Fault, type History, type Plan, slotsOf, type Step, stepsOf } from "./history.js";

const WRITES = "pay pay pay pay tag tag pay_once pay_checked transfer basket invoice".split(" ");
const READ_FAULTS = "false false false stop large large throw".split(" ");
const WRITE_FAULTS = "throw throw-late refuse refuse lost lost-late false cancel slow outlast".split(" ");
const CHANGES = [...Object.keys(EDITS), "raiseLimits", "addExpect", "addWhen", "setBudget"];

/** Mulberry32. */
export function dice(seed: number) {
  const next = () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let bits = Math.imul(seed ^ (seed >>> 15), seed | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
  const chance = (odds: number) => next() < odds;
  const int = (low: number, high: number) => low + Math.floor(next() * (high - low + 1));
  const pick = <const T>(list: readonly T[]) => list[int(0, list.length - 1)];
  const maybe = <const T>(odds: number, value: T) => (chance(odds) ? value : undefined);
  const some = <T>(low: number, high: number, make: (index: number) => T) =>
    Array.from({ length: int(low, high) }, (_, index) => make(index));
  // Rare features meet only if a history favours several of them at once.
  const theme = pick(["edits", "strays", "groups", "none"]);
  const often = (name: string, odds: number) => (name === theme ? odds + 0.45 : odds);
  return { chance, int, pick, maybe, some, often };
}
export type Dice = ReturnType<typeof dice>;

function planFrom({ chance, int, pick, maybe, some, often }: Dice, isScoped: boolean): Plan {
  let count = 0;
  const newId = () => `s${++count}`;
  /** `earlier` holds the steps with one result that this one may read. */
  function call(earlier: Step[], place: { hasRow?: boolean; isMain?: boolean }): Step {
    const read = pick(earlier.filter((step) => step.tool === "check"))?.id;
    const step: Step = { id: newId(), tool: "check" };
    if (place.isMain) step.when = maybe(0.2, place.hasRow && chance(0.6) ? "row" : read);
    if (place.isMain && chance(0.3))
      return { ...step, expect: chance(often("edits", 0.3)) ? undefined : true };
    step.tool = isScoped ? "pay" : pick(WRITES);
    step.reads = maybe(often("strays", 0.15), pick(earlier)?.id);
    if (!isScoped && !step.reads) step.copies = maybe(0.05, read);
    if (!isScoped) step.phone = maybe(0.08, true);
    if (place.isMain) Object.assign(step, { expect: maybe(0.12, true), optional: maybe(0.08, true) });
    if (step.tool === "tag") return step;
    step.amount = pick([5, 10, 20, 40]);
    if (step.tool.startsWith("pay")) {
      const open = place.isMain ? maybe(often("strays", 0.15), "open") : undefined;
      step.from = place.hasRow && chance(0.7) ? "row" : (maybe(0.5, read) ?? open);
      if (step.from && step.from !== "open") step.formula = maybe(0.1, pick(["percent", "brackets"]));
      const sum = maybe(0.2, pick([40, 80]));
      step.limits = {
        sum,
        calls: maybe(often("edits", 0.15), pick([1, 1, 2, 3])),
        distinct: maybe(0.1, true),
        repeat: maybe(0.1, true),
      };
    }
    if (step.tool.startsWith("pay") || step.tool === "transfer") step.max = maybe(step.from ? 0.85 : 0.4, 50);
    return step;
  }
  const lists = (earlier: Step[], hasRow: boolean) => ({
    onFailure: chance(often("groups", 0.2)) ? some(1, 2, () => call(earlier, { hasRow })) : undefined,
    finally: chance(often("groups", 0.3)) ? some(1, 2, () => call(earlier, { hasRow })) : undefined,
  });
  const readable = (steps: Step[]) => steps.filter((step) => step.tool && !step.each && !step.optional);
  function group(earlier: Step[]): Step {
    const [id, members] = [newId(), [] as Step[]];
    some(1, 3, () => members.push(call(readable([...earlier, ...members]), { hasRow: true, isMain: true })));
    return { id, members, when: maybe(0.15, "row"), ...lists(readable(members), true) };
  }
  const steps: Step[] = [];
  for (let left = int(1, 4); left > 0; left--) {
    const earlier = readable(steps);
    const shape = chance(often("groups", 0.12)) ? "group" : chance(often("edits", 0.15)) ? "each" : "one";
    const step =
      shape === "group" ? group(earlier) : call(earlier, { hasRow: shape === "each", isMain: true });
    if (shape === "each") step.each = true;
    if (shape !== "one") step.concurrency = maybe(0.35, int(2, 3));
    if (chance(0.15)) step.after = steps.filter((each) => !each.optional && chance(0.5)).map(({ id }) => id);
    steps.push(step);
    // A group is as long as a plan, and long histories are slow.
    if (step.members && left > 2) left = 2;
  }
  const rows = some(1, 3, (index) => {
    return { id: "abc"[index], amount: pick([5, 10, 10, 30, 30, 45, 90, -5]), stop: maybe(0.2, true) };
  });
  // In a group, the calls of two equal rows could not be told apart.
  if (!steps.some((step) => step.members) && chance(often("edits", 0.2))) rows.push({ ...rows[0] });
  return {
    steps,
    rows,
    ...lists(readable(steps), false),
    defer: maybe(often("edits", 0.2), true),
    budget: maybe(0.06, 4),
  };
}

function faultsFrom({ chance, pick, some, often }: Dice, plan: Plan): Fault[] {
  const slots = slotsOf(plan);
  const main = slots.filter(({ part }) => part === "steps");
  const reads = main.filter(({ step }) => step.tool === "check");
  return some(chance(0.15) ? 0 : 1, 3, () => {
    // Reads are few, and much hangs on them.
    const { ref, step } = pick(chance(0.3) && reads.length > 0 ? reads : chance(0.7) ? main : slots);
    if (step.tool === "check")
      return { ref, kind: pick(READ_FAULTS), times: pick([1, undefined, undefined]) };
    if (chance(0.03)) return { ref, kind: pick(["crash", "crash-late"]), times: 1 };
    if (chance(often("groups", 0) / 2)) return { ref, kind: "refuse" };
    if (step.tool === "tag" && chance(0.2)) return { ref, kind: "undo-fails", times: 1 };
    return { ref, kind: pick(WRITE_FAULTS), times: pick([1, 1, 3, undefined]) };
  });
}

function eventsFrom({ chance, pick, maybe, some, often }: Dice, plan: Plan, isScoped: boolean): Event[] {
  const anyStep = () => pick(stepsOf(plan)).id;
  const mainStep = () => pick(slotsOf(plan).filter(({ part }) => part === "steps")).step.id;
  const agentOdds = pick([often("strays", 0), 0.5, 0.9]);
  const drive = (): Event => {
    if (!chance(agentOdds))
      return { do: chance(0.15) ? "run_plan" : "run", continueOnError: maybe(0.3, true) };
    return {
      do: "agent",
      only: maybe(often("strays", 0.1), mainStep()),
      stray: maybe(often("strays", 0.25), {
        step: mainStep(),
        kind: pick(["more", "more", "less", "extra"]),
      }),
      parallel: maybe(0.25, true),
      asText: maybe(0.15, true),
      end: pick(["finish", "close", undefined, undefined]),
    };
  };
  const answer = (): Event => ({
    do: "answer",
    say: maybe(0.3, "skip") ?? maybe(0.12, "reject"),
    edit: maybe(often("edits", 0.15), {
      changes: some(1, 3, () => pick(CHANGES)),
      step: anyStep(),
      keep: maybe(0.6, true),
    }),
    resolve: pick(["retry", "skip", undefined, undefined]),
    result: pick(["good", "good", "bad", undefined]),
    firstOnly: maybe(0.3, true),
  });
  const upset = () => pick(["cancel", "cancel", "expire", "expire", "undo", isScoped ? "revoke" : "undo"]);
  const round = (): Event[] => {
    const reply = answer();
    const upsets: Event[] = chance(isScoped ? 0.25 : 0.15) ? [{ do: upset() }] : [];
    return [drive(), ...upsets, reply, ...(reply.edit ? [{ ...answer(), edit: undefined }] : [])];
  };
  const opening: Event[] = isScoped ? [] : [{ do: "answer" }];
  if (isScoped && chance(0.5)) opening.push({ do: pick(["answer", "answer", "revoke"]) });
  const closing: Event[] = chance(0.25) ? [{ do: "undo" }, answer(), { do: "undo" }] : [];
  return [...opening, ...some(1, 4, round).flat(), drive(), ...closing];
}

export function generate(seed: number): History {
  const random = dice(Math.imul(seed, 0x9e3779b1));
  const { chance, pick, maybe, some, often } = random;
  const isScoped = chance(0.15);
  const plan = planFrom(random, isScoped);
  const scope = () => ({ max: pick([25, 50, 100]), calls: maybe(0.4, pick([1, 3])), sum: maybe(0.2, 60) });
  const history: History = {
    plan,
    faults: faultsFrom(random, plan),
    events: eventsFrom(random, plan, isScoped),
    scopes: isScoped ? some(1, 2, scope) : undefined,
    tight: maybe(often("edits", 0.1) / 2, true),
    retries: maybe(0.25, true),
  };
  // Drops the keys that are undefined.
  return JSON.parse(JSON.stringify(history));
}
