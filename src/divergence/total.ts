import type { Decimal } from "decimal.js";
import { Exact } from "../plan/expression-engine.js";

const SCALE = 1e6;
/** Below this, a whole number of millionths has at most 15 digits, so a double names it exactly. */
const LARGEST = 1e15;

function millionthsOf(value: number): number | undefined {
  const scaled = Math.round(value * SCALE);
  return Math.abs(scaled) < LARGEST && scaled / SCALE === value ? scaled : undefined;
}

/** An exact decimal sum. It counts in whole millionths while it can, which is many times faster. */
export class Total {
  static readonly ZERO = new Total(0);

  private constructor(private readonly value: number | Decimal) {}

  get exact(): Decimal {
    return typeof this.value === "number" ? new Exact(this.value).div(SCALE) : this.value;
  }

  plus(amount: number): Total {
    const sum = typeof this.value === "number" ? this.value + (millionthsOf(amount) ?? Infinity) : Infinity;
    return new Total(Math.abs(sum) < LARGEST ? sum : this.exact.plus(amount));
  }

  isOver(limit: number): boolean {
    if (typeof this.value === "number" && limit * SCALE >= LARGEST) return false;
    const scaled = millionthsOf(limit);
    return typeof this.value === "number" && scaled !== undefined
      ? this.value > scaled
      : this.exact.gt(limit);
  }
}
