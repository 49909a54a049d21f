import type { Slot } from "../divergence/compiled-plan.js";
import { intendedCall } from "../divergence/foreseeable.js";
import { parseIntended } from "../operations/resolve-plan.js";
import { ExpressionError } from "../plan/expression.js";
import { describeProblems } from "../plan/schema-problems.js";
import type { ValueSupplier } from "../plan/value-request.js";
import { maskFields } from "../policy/mask.js";
import { InputError } from "../util/errors.js";
import { copyJson, type Json, type JsonObject } from "../util/json.js";
import type { Session } from "./session.js";

const AT_ONCE = 16;

/** Has a model supply open values, and journals them so that a resumed run sends the same ones. */
export class ArgumentGenerator {
  readonly #session: Session;
  readonly #spending: Promise<unknown>[] = [];
  #supplier: Promise<ValueSupplier | undefined> | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Throws InputError, before anything has run, if the plan needs a model and none is configured. */
  async prepare(): Promise<void> {
    const { plan, progress } = this.#session.state;
    const needs = (step: Slot["step"]): boolean =>
      step.source.envelope !== undefined && step.hasOpenArguments;
    const open = [...plan.steps.values()].filter(
      (step) => step.isRequired && progress.statusOf(step.block) !== "finished" && needs(step),
    );
    const required = open.find((step) =>
      step.envelope.leaves.some((leaf) => leaf.source === "open" && !leaf.constraint.optional),
    );
    if (open.length > 0) await (this.#supplier ??= this.#findSupplier(required?.id));
  }

  /** Fills several at a time. After an error no more are started, and the first one is thrown. */
  async fill(slots: readonly Slot[], signal?: AbortSignal): Promise<void> {
    const errors: unknown[] = [];
    let next = 0;
    const work = async (): Promise<void> => {
      while (errors.length === 0 && next < slots.length && !signal?.aborted && !this.#session.state.ended) {
        await this.#fillOne(slots[next++]!).catch((error: unknown) => errors.push(error));
      }
    };
    await Promise.all(Array.from({ length: Math.min(AT_ONCE, slots.length) }, work));
    await Promise.all(this.#spending.splice(0));
    if (errors.length > 0) throw errors[0];
  }

  async #findSupplier(neededBy: string | undefined): Promise<ValueSupplier | undefined> {
    const session = this.#session;
    const onSpend = (spend: object): void => {
      const stored = session.commit((transaction) =>
        transaction.append(session.state, { type: "spent", ...spend }),
      );
      // The rejection is seen when `fill` awaits it.
      stored.catch(() => {});
      this.#spending.push(stored);
    };
    try {
      return await session.deps.supplier(session.judge.budget, session.state.spend, onSpend);
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      if (neededBy === undefined) return undefined;
      throw new InputError(
        `Step ${neededBy} has an open argument, which a model must write. ${cause.message}`,
        [],
        { cause },
      );
    }
  }

  async #fillOne(slot: Slot): Promise<void> {
    const session = this.#session;
    const supply = await (this.#supplier ??= this.#findSupplier(slot.step.id));
    const answer = supply ? await this.#ask(supply, slot) : {};
    const values = session.deps.secrets.hide(copyJson(answer)) as JsonObject;
    await session.commit((transaction) => {
      const { state } = session;
      if (state.calls.stepStates.of(slot.step.id).filled?.has(slot.element)) return;
      transaction.append(state, { type: "filled", step: slot.step.id, element: slot.element, values });
    }, false);
  }

  async #ask(supply: ValueSupplier, slot: Slot): Promise<Record<string, Json>> {
    const { state, deps } = this.#session;
    const { step, element } = slot;
    const { envelope } = step;
    const tool = deps.tools().get(step.tool)!;
    const bindings = state.progress.bindingsOf(step.block, element);
    const masked = deps.policyOf(state.resolved.agent.name).maskedFields(tool);
    let known: JsonObject;
    try {
      known = intendedCall(state.progress, slot).args;
    } catch (error) {
      // The judge reports it. No model can help.
      if (error instanceof ExpressionError) return {};
      throw error;
    }
    return supply({
      goal: state.resolved.document.goal,
      why: step.source.why,
      now: bindings.now!,
      tool,
      known: maskFields(known, masked) as JsonObject,
      open: envelope.leaves
        .filter(({ source }) => source === "open")
        .map(({ name, path, constraint }) => ({ name, path, constraint })),
      where: step.source.where,
      item: bindings.item === undefined ? undefined : maskFields(bindings.item, masked),
      results: Object.fromEntries(step.shownResults.map((id) => [id, bindings.resultOf(id) ?? null])),
      check(values) {
        const call = parseIntended(tool, step, envelope.intended(step.written, bindings, values));
        if ("problems" in call) return [describeProblems(call.problems)];
        const isOpen = (path: string): boolean =>
          path === "" ||
          envelope.leaves.some((leaf) => leaf.source === "open" && path.startsWith(`/${leaf.path[0]}`));
        return envelope
          .faults(call, bindings)
          .filter(({ path }) => isOpen(path))
          .map(({ message }) => message);
      },
    });
  }
}
