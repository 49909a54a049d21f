// What a live agent asks for: mostly the calls that are left, in the plan's order.
import { type Event, type Slot, sourceOf } from "./history.js";
import type { Ledger } from "./ledger.js";
import { amountOf, isWrite, nameOf, PHONE, withAmount } from "./world.js";

function callFor(ledger: Ledger, slot: Slot, stray?: string) {
  const { step, ref } = slot;
  const tool = step.tool!;
  let amount = ledger.plannedAmount(slot);
  // After an amendment, it repeats the call that was admitted.
  const amended = ledger.admitted.findLast(({ args }) => args.ref === ref);
  if (amended && !stray) amount = amountOf(amended.args) || amount;
  if (stray === "more") amount += 60;
  if (stray === "less") amount -= 2;
  const args = {
    ref: stray === "extra" ? "extra" : ref,
    ...(tool === "tag" ? {} : withAmount(tool, amount)),
    ...(step.reads ? { note: sourceOf(slot, step.reads) } : {}),
    ...(step.phone ? { phone: PHONE } : {}),
  };
  return { tool, args };
}

export function callsOfAgent(ledger: Ledger, { only, stray }: Event) {
  const isLeft = (slot: Slot) => !ledger.isMade(slot.ref) && (!ledger.isRuledOut(slot) || stray);
  const isUnsent = (call) => !ledger.world.attempts.some(({ name }) => name === nameOf(call));
  const extras = ledger.admitted.filter((call) => call.args.ref === "extra" && isUnsent(call));
  const planned = ledger.slots
    .filter(
      (slot) => slot.part === "steps" && isWrite(slot.step) && (only ? slot.step.id === only : isLeft(slot)),
    )
    .map((slot) => callFor(ledger, slot, slot.step.id === stray?.step ? stray.kind : undefined));
  return [...extras, ...planned];
}
