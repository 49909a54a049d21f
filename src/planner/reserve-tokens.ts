import { BudgetError } from "../policy/budget.js";
import type { Meter, Reservation, TokenUsage } from "../policy/meter.js";

export const NO_USAGE: TokenUsage = { inputTokens: 0, outputTokens: 0 };

const unsettled = new WeakMap<Meter, Set<Promise<void>>>();

function reserveWhole(meter: Meter, wanted: TokenUsage): Reservation | undefined {
  try {
    const reservation = meter.reserve(wanted);
    if (reservation.outputTokens === wanted.outputTokens) return reservation;
    reservation.settle(NO_USAGE);
  } catch (error) {
    if (!(error instanceof BudgetError)) throw error;
  }
  return undefined;
}

/**
 * Reserves a request's tokens. Requests reserve far more than they use, so one that does not fit waits for the
 * others to settle. It is shortened or refused only when no other is in flight.
 */
export async function reserveTokens(meter: Meter, wanted: TokenUsage): Promise<Reservation> {
  const others = unsettled.get(meter) ?? new Set();
  unsettled.set(meter, others);
  let reservation: Reservation | undefined;
  while (others.size > 0 && !(reservation = reserveWhole(meter, wanted))) await Promise.race(others);
  const held = reservation ?? meter.reserve(wanted);

  let release: () => void;
  const settled = new Promise<void>((resolve) => (release = resolve));
  others.add(settled);
  return {
    outputTokens: held.outputTokens,
    settle(usage) {
      others.delete(settled);
      release();
      held.settle(usage);
    },
  };
}
