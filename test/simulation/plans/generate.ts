import { type Dice, dice } from "../generate.js";
import { type Event, type History, MOST, type Plan, type Row } from "./history.js";

const REFS = ["a", "b", "c", "d", "e"];
const TOOLS = "pay pay pay pay_checked pay_safe hold hold mail mail".split(" ");
const FAULTS =
  "refuse refuse throw throw-late lost lost-late lost-late slow slow-refuse slow-refuse outlast outlast-lost-late cancel".split(
    " ",
  );

/** A reference mostly has the same amount, so that the calls of two plans are equal. */
function rowsFrom({ chance, pick }: Dice): Row[] {
  const refs = REFS.filter(() => chance(0.6));
  const rows = (refs.length > 0 ? refs : ["a"]).map((ref) => ({
    ref,
    amount: chance(0.18) ? pick([7, MOST + 10, MOST + 10]) : 10 + REFS.indexOf(ref),
  }));
  return chance(0.3) ? rows.reverse() : rows;
}

function changed(die: Dice, rows: Row[]): Row[] {
  const { int, pick } = die;
  const index = int(0, rows.length - 1);
  const kind = pick(["order", "amount", "gone", "other"]);
  if (kind === "order") return rows.toReversed();
  if (kind === "amount") return rows.with(index, { ...rows[index], amount: pick([5, MOST + 20]) });
  return kind === "gone" && rows.length > 1 ? rows.toSpliced(index, 1) : rowsFrom(die);
}

export function generate(seed: number): History {
  const die = dice(seed);
  const { chance, int, pick, maybe, some } = die;
  const [tool, lockOdds] = [pick(TOOLS), pick([0, 0, 0.85])];
  const plans = some(2, 4, (): Plan => {
    const reads = maybe(0.4, true);
    return {
      tool: chance(0.9) ? tool : pick(TOOLS),
      second: maybe(0.25, pick(["mail", "pay"])),
      rows: reads ? [] : rowsFrom(die),
      reads,
      concurrency: maybe(0.4, 3),
      sum: maybe(0.15, 30),
      lock: maybe(lockOdds, pick(["x", "x", "x", "y"])),
      defer: maybe(0.15, true),
    };
  });
  const rows = rowsFrom(die);
  let current = rows;

  const answer = (plan: number): Event => ({
    do: "answer",
    plan,
    preview: maybe(0.65, true),
    admit: maybe(0.35, true),
    repeats: maybe(0.6, pick(["skip", "send", "send"])),
    skip: maybe(0.3, true),
  });
  const drive = (plan: number): Event => ({
    do: pick(["run", "run", "agent", "race"]),
    plan,
    continueOnError: maybe(0.4, true),
    asAgent: maybe(0.3, true),
    parallel: maybe(0.4, true),
  });
  const change = (plan: number): Event => ({ do: "change", plan, rows: (current = changed(die, current)) });
  const episodes: ((plan: number) => Event[])[] = [
    (plan) => [answer(plan), drive(plan)],
    (plan) => [answer(plan), drive(plan)],
    (plan) => [answer(plan), drive(plan), answer(plan), drive(plan)],
    (plan) => [answer(plan), change(plan), drive(plan)],
    (plan) => [answer(plan)],
    (plan) => [
      { ...answer(plan), do: "review" },
      answer(plan + 1),
      drive(plan + 1),
      answer(plan),
      drive(plan),
    ],
    (plan) => [drive(plan)],
    (plan) => [...plans.map((_, each) => answer(each)), { ...drive(plan), do: "race" }],
    (plan) => [{ do: pick(["cancel", "undo"]), plan }],
    (plan) => (tool === "hold" ? [answer(plan), drive(plan), { do: "undo", plan }] : [drive(plan)]),
    (plan) => [
      { do: "expire", plan },
      ...plans.flatMap((_, each): Event[] => (chance(0.8) ? [{ do: "renew", plan: each }] : [])),
      answer(plan),
      drive(plan),
    ],
  ];
  const events = some(3, 7, () => pick(episodes)(int(0, plans.length - 1))).flat();
  const faults = some(0, 3, () => ({
    ref: pick(REFS),
    kind: chance(0.05) ? pick(["crash", "crash-late"]) : pick(FAULTS),
    times: maybe(0.25, 2),
  }));
  const history = { plans, rows, scoped: maybe(0.15, true), retries: maybe(0.1, true), faults, events };
  return JSON.parse(JSON.stringify(history));
}
