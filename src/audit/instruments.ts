import {
  context,
  metrics,
  SpanStatusCode,
  trace,
  type Attributes,
  type Counter,
  type Span,
} from "@opentelemetry/api";
import type { StoredEvent } from "../state/emitter.js";
import type { IntentEvent, OutcomeEvent } from "../state/events.js";
import { TOO_FAST_MS } from "./report.js";

const COUNTERS = {
  plans: "Plans submitted.",
  requests: "Times that a person was asked.",
  approvals: "Signatures.",
  rejections: "Plans and scopes that a person rejected.",
  denials: "Calls that a rule, level or capability denied.",
  divergences: "Calls outside their plan.",
  calls: "Tool calls, by class and by what allowed them.",
  retries: "Calls sent again.",
};

/** What the API's proxy and the SDK's providers have beyond the API's own types. */
interface Provider {
  getDelegate?(): Provider;
  forceFlush?(): Promise<void>;
}

/** The spans of one plan that this process has open. */
interface Activity {
  run?: Span | undefined;
  calls: Map<number, Span>;
}

/**
 * Turns events into spans and metrics. It exports only names from the configuration and the plan, never a goal,
 * argument, result or error text.
 */
export class Instruments {
  readonly #tracer = trace.getTracer("asplanned");
  readonly #meter = metrics.getMeter("asplanned");
  readonly #counters = Object.fromEntries(
    Object.entries(COUNTERS).map(([name, description]) => [
      name,
      this.#meter.createCounter(`asplanned.${name}`, { description }),
    ]),
  ) as Record<keyof typeof COUNTERS, Counter>;
  readonly #reading = this.#meter.createHistogram("asplanned.reading.duration", {
    description: "How long a review was on the screen.",
    unit: "s",
  });
  readonly #active = new Map<string, Activity>();
  /** Rejected plans whose clean-up has yet to end. */
  readonly #rejected = new Set<string>();

  record(event: StoredEvent): void {
    this.#count(event);
    if (event.kind === "plan") this.#trace(event);
  }

  /** Ends open spans and flushes the providers, since a command exits right afterwards and would lose buffered data. */
  async close(): Promise<void> {
    for (const { run, calls } of this.#active.values())
      for (const span of [...calls.values(), run]) span?.end();
    this.#active.clear();
    const proxy = trace.getTracerProvider() as Provider;
    const providers = [proxy.getDelegate?.() ?? proxy, metrics.getMeterProvider() as Provider];
    await Promise.allSettled(providers.map(async (provider) => provider.forceFlush?.()));
  }

  #count(event: StoredEvent): void {
    const counters = this.#counters;
    switch (event.type) {
      case "submitted":
        if (event.kind === "plan" && event.seq === 1)
          counters.plans.add(1, { "asplanned.agent": event.sealed.agent.name });
        return;
      case "requested":
        for (const { kind } of event.request.divergences)
          counters.divergences.add(1, { "asplanned.kind": kind });
        return counters.requests.add(1, { "asplanned.request": event.request.type });
      case "signed": {
        const { readMs, overBudget = false, signature } = event;
        if (readMs !== undefined) this.#reading.record(readMs / 1000);
        return counters.approvals.add(1, {
          "asplanned.action": signature.statement.answer.action,
          "asplanned.over_budget": overBudget,
          ...(readMs !== undefined && { "asplanned.too_fast": readMs < TOO_FAST_MS }),
        });
      }
      case "denied":
        return counters.denials.add(1, { "asplanned.rule": event.rule });
      case "intent":
        return counters.calls.add(1, attributesOf(event));
      case "retried":
        return counters.retries.add(1);
      case "stopping":
      case "ended":
        if (event.status !== "rejected" || this.#rejected.delete(event.id)) return;
        if (event.type === "stopping") this.#rejected.add(event.id);
        return counters.rejections.add(1);
      default:
    }
  }

  #trace(event: Extract<StoredEvent, { kind: "plan" }>): void {
    const { id } = event;
    const activity = this.#active.get(id) ?? { calls: new Map<number, Span>() };
    const endRun = (status: string): void => {
      activity.run?.setAttribute("asplanned.status", status);
      if (status === "failed") activity.run?.setStatus({ code: SpanStatusCode.ERROR });
      activity.run?.end();
      activity.run = undefined;
    };
    const startCall = (call: number, name: string, attributes: Attributes): void => {
      const parent = activity.run ? trace.setSpan(context.active(), activity.run) : context.active();
      const own = { "gen_ai.operation.name": "execute_tool", "asplanned.plan": id, "asplanned.call": call };
      activity.calls.set(
        call,
        this.#tracer.startSpan(name, { attributes: { ...own, ...attributes } }, parent),
      );
    };

    if (event.type === "started") {
      activity.run ??= this.#tracer.startSpan("asplanned.run", {
        attributes: { "asplanned.plan": id, "asplanned.mode": event.mode },
      });
    } else if (event.type === "intent") {
      startCall(event.seq, `execute_tool ${event.tool}`, {
        ...attributesOf(event),
        "asplanned.step": event.step,
      });
    } else if (event.type === "retried" && !activity.calls.has(event.call)) {
      // Its intent was stored by an earlier run, so the tool is not known here.
      startCall(event.call, "execute_tool", {});
    } else if (event.type === "outcome") {
      endCall(activity.calls.get(event.call), event);
      activity.calls.delete(event.call);
    } else if (event.type === "requested") endRun(event.request.type === "outcome" ? "failed" : "halted");
    else if (event.type === "paused") endRun(event.failed ? "failed" : "paused");
    else if (event.type === "ended") endRun(event.status);

    if (activity.run || activity.calls.size > 0) this.#active.set(id, activity);
    else this.#active.delete(id);
  }
}

function attributesOf({ tool, reversibility, authority, undoes }: IntentEvent): Attributes {
  return {
    "gen_ai.tool.name": tool,
    "asplanned.class": reversibility,
    "asplanned.allowed_by": authority.by,
    "asplanned.undo": undoes !== undefined,
  };
}

function endCall(span: Span | undefined, { status }: OutcomeEvent): void {
  span?.setAttribute("asplanned.outcome", status);
  if (status !== "done") span?.setStatus({ code: SpanStatusCode.ERROR });
  span?.end();
}
