import { z } from "zod/v4";
import { InputError } from "../util/errors.js";
import { BudgetError, type Budget, type Spend } from "./budget.js";

export const priceSchema = z
  .strictObject({ input: z.number().min(0), output: z.number().min(0) })
  .describe("US dollars for a million tokens.");
export type Price = z.infer<typeof priceSchema>;

export interface TokenUsage {
  inputTokens: number;
  outputTokens: number;
}

export const NO_USAGE: TokenUsage = { inputTokens: 0, outputTokens: 0 };

export interface Reservation {
  /** The most that the model may write. */
  outputTokens: number;
  /** Replaces the reservation with what was used. Call it once, also when the request failed. */
  settle(usage: TokenUsage): void;
}

type ModelSpend = Pick<Spend, "tokens" | "costUsd">;

/** The budget that a meter keeps to, what was spent before, and where it reports more. */
export interface Account {
  budget: Budget;
  spent: ModelSpend;
  onSpend: (spend: ModelSpend) => void;
}

/** No reply shorter than this is of any use. */
const LEAST_OUTPUT_TOKENS = 64;

/** Checks model requests against a budget before they are sent, counting those still in flight. */
export class Meter {
  readonly #budget: Budget;
  readonly #price: Price;
  readonly #onSpend: (spend: ModelSpend) => void;
  readonly #committed: ModelSpend;
  #inFlight = 0;
  readonly #waiting: (() => void)[] = [];

  constructor(options: Account & { model: string; price: Price | undefined }) {
    if (options.budget.maxCostUsd !== undefined && !options.price) {
      throw new InputError(
        `The budget has maxCostUsd, and the price of the model "${options.model}" is not known. ` +
          `Add it to the configuration: prices: { "${options.model}": { input, output } }, in dollars a million tokens.`,
      );
    }
    this.#budget = options.budget;
    this.#price = options.price ?? { input: 0, output: 0 };
    this.#committed = { tokens: options.spent.tokens, costUsd: options.spent.costUsd };
    this.#onSpend = options.onSpend;
  }

  /**
   * Requests reserve far more than they use, so one that does not fit waits for the others to settle. It is
   * shortened or refused only when no other is in flight.
   */
  mustWait(wanted: TokenUsage): boolean {
    const { byTokens, byCost } = this.#roomAfter(wanted.inputTokens);
    return this.#inFlight > 0 && Math.min(byTokens, byCost) < wanted.outputTokens;
  }

  nextSettled(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** Sets aside a request's estimated input and as much of its wanted output as fits. Throws BudgetError. */
  reserve(wanted: TokenUsage): Reservation {
    const { maxTokens = Infinity, maxCostUsd = Infinity } = this.#budget;
    const { tokens, costUsd } = this.#committed;
    const { byTokens, byCost } = this.#roomAfter(wanted.inputTokens);
    const full = this.#spendOf(wanted);
    const least = Math.min(LEAST_OUTPUT_TOKENS, wanted.outputTokens);
    if (byTokens < least) throw new BudgetError("maxTokens", maxTokens, tokens + full.tokens);
    if (byCost < least)
      throw new BudgetError("maxCostUsd", maxCostUsd, Math.ceil((costUsd + full.costUsd) * 100) / 100);

    const outputTokens = Math.floor(Math.min(wanted.outputTokens, byTokens, byCost));
    const held = this.#spendOf({ inputTokens: wanted.inputTokens, outputTokens });
    this.#add(held, 1);
    this.#inFlight++;
    return {
      outputTokens,
      settle: (usage) => {
        const used = this.#spendOf(usage);
        this.#add(held, -1);
        this.#add(used, 1);
        this.#inFlight--;
        for (const wake of this.#waiting.splice(0)) wake();
        if (used.tokens > 0) this.#onSpend(used);
      },
    };
  }

  /** The output tokens that each limit leaves once a request's input is paid for. */
  #roomAfter(inputTokens: number): { byTokens: number; byCost: number } {
    const { maxTokens = Infinity, maxCostUsd = Infinity } = this.#budget;
    const input = this.#spendOf({ inputTokens, outputTokens: 0 });
    const dollarsLeft = maxCostUsd - this.#committed.costUsd - input.costUsd;
    const byCost =
      dollarsLeft < 0 ? 0 : this.#price.output === 0 ? Infinity : (dollarsLeft * 1e6) / this.#price.output;
    return { byTokens: maxTokens - this.#committed.tokens - inputTokens, byCost };
  }

  #spendOf({ inputTokens, outputTokens }: TokenUsage): ModelSpend {
    const costUsd = (inputTokens * this.#price.input + outputTokens * this.#price.output) / 1e6;
    return { tokens: inputTokens + outputTokens, costUsd };
  }

  #add(spend: ModelSpend, sign: 1 | -1): void {
    this.#committed.tokens += sign * spend.tokens;
    this.#committed.costUsd += sign * spend.costUsd;
  }
}
