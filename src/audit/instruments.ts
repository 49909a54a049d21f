import {
  context,
  metrics,
  SpanStatusCode,
  trace,
  type Attributes,
  type Counter,
  type Span,
  type Tracer,
} from "@opentelemetry/api";
import type { Emitter, StoredEvent } from "../state/emitter.js";
import { departuresIn } from "../state/request.js";
import type { IntentEvent, OutcomeEvent } from "../state/events.js";
import { TOO_FAST_MS } from "./report.js";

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

function eventCounter(): (event: StoredEvent) => void {
  const meter = metrics.getMeter("asplanned");
  const counter = (name: string, description: string): Counter =>
    meter.createCounter(`asplanned.${name}`, { description });
  const plans = counter("plans", "Plans submitted.");
  const requests = counter("requests", "Times that a person was asked.");
  const approvals = counter("approvals", "Signatures.");
  const rejections = counter("rejections", "Plans and scopes that a person rejected.");
  const denials = counter("denials", "Calls that a rule, level or capability denied.");
  const divergences = counter("divergences", "Calls outside their plan.");
  const calls = counter("calls", "Tool calls, by class and by what allowed them.");
  const retries = counter("retries", "Calls sent again.");
  const reading = meter.createHistogram("asplanned.reading.duration", {
    description: "How long a review was on the screen.",
    unit: "s",
  });
  /** Rejected plans whose clean-up has yet to end. */
  const rejected = new Set<string>();

  return (event) => {
    switch (event.type) {
      case "submitted":
        if (event.kind === "plan" && event.seq === 1)
          plans.add(1, { "asplanned.agent": event.sealed.agent.name });
        return;
      case "requested":
        for (const { kind } of departuresIn(event.request)) divergences.add(1, { "asplanned.kind": kind });
        return requests.add(1, { "asplanned.request": event.request.type });
      case "signed": {
        const { readMs, overBudget = false, signature } = event;
        if (readMs !== undefined) reading.record(readMs / 1000);
        return approvals.add(1, {
          "asplanned.action": signature.statement.answer.action,
          "asplanned.over_budget": overBudget,
          ...(readMs !== undefined && { "asplanned.too_fast": readMs < TOO_FAST_MS }),
        });
      }
      case "denied":
        return denials.add(1, { "asplanned.rule": event.rule });
      case "intent":
        return calls.add(1, attributesOf(event));
      case "retried":
        return retries.add(1);
      case "stopping":
      case "ended":
        if (event.status !== "rejected" || rejected.delete(event.id)) return;
        if (event.type === "stopping") rejected.add(event.id);
        return rejections.add(1);
      default:
    }
  };
}

function traceEvent(
  event: Extract<StoredEvent, { kind: "plan" }>,
  tracer: Tracer,
  active: Map<string, Activity>,
): void {
  const { id } = event;
  const activity = active.get(id) ?? { calls: new Map<number, Span>() };
  const endRun = (status: string): void => {
    activity.run?.setAttribute("asplanned.status", status);
    if (status === "failed") activity.run?.setStatus({ code: SpanStatusCode.ERROR });
    activity.run?.end();
    activity.run = undefined;
  };
  const startCall = (call: number, name: string, attributes: Attributes): void => {
    const parent = activity.run ? trace.setSpan(context.active(), activity.run) : context.active();
    const own = { "gen_ai.operation.name": "execute_tool", "asplanned.plan": id, "asplanned.call": call };
    activity.calls.set(call, tracer.startSpan(name, { attributes: { ...own, ...attributes } }, parent));
  };

  if (event.type === "started") {
    activity.run ??= tracer.startSpan("asplanned.run", {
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

  if (activity.run || activity.calls.size > 0) active.set(id, activity);
  else active.delete(id);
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

/**
 * Turns events into spans and metrics. It exports only names from the configuration and the plan, never a goal,
 * argument, result or error text. The function that it returns ends open spans and flushes the providers, since a
 * command exits right afterwards and would lose buffered data.
 */
export function instrument(emitter: Emitter): () => Promise<void> {
  const tracer = trace.getTracer("asplanned");
  const countEvent = eventCounter();
  const active = new Map<string, Activity>();
  const stopListening = emitter.on((event) => {
    if (!("seq" in event)) return;
    countEvent(event);
    if (event.kind === "plan") traceEvent(event, tracer, active);
  });
  return async () => {
    stopListening();
    for (const { run, calls } of active.values()) for (const span of [...calls.values(), run]) span?.end();
    active.clear();
    const proxy = trace.getTracerProvider() as Provider;
    const providers = [proxy.getDelegate?.() ?? proxy, metrics.getMeterProvider() as Provider];
    await Promise.allSettled(providers.map(async (provider) => provider.forceFlush?.()));
  };
}
