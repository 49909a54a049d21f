import { isObject, type HostCall, type Orchestrator } from "../../internal.js";
import type { TaskCallOptions } from "../task/dispatcher.js";
import { AMEND, RUN } from "../task/function-specs.js";
import type { Task, TaskOptions } from "../task/task.js";

/** One of a model's calls, as its SDK reports it. */
export interface SdkCall {
  id: string;
  /** The same when the SDK runs this call again, and for no other call. */
  key: string;
  name: string;
  args: unknown;
  host: HostCall;
  /** Aborted when the application stops the run. */
  signal?: AbortSignal | undefined;
  /** The tools that no planning function may use. Undefined if that is not known, and they then make no call. */
  hidden: readonly string[] | undefined;
  /** The tools that a plan may name, but that must be called through the SDK. */
  wrapped?: readonly string[] | undefined;
}

/** Some providers number their calls, so an id may come up in another conversation. */
export function keyOf({ tenant, conversation }: TaskOptions, id: string): string {
  return JSON.stringify([tenant, conversation, id]);
}

export function keptFrom({ hidden = [], wrapped = [] }: SdkCall): string[] {
  return [...hidden, ...wrapped];
}

export function optionsOf(call: SdkCall): TaskCallOptions {
  const { key, host, hidden, name, args } = call;
  const kept = keptFrom(call);
  return {
    key,
    host,
    hidden: makesCalls(name, args) ? kept : hidden,
    mayRead: (tool) => !kept.includes(tool),
  };
}

/** Whether it is a planning function that calls tools. */
export function makesCalls(name: string, args: unknown): boolean {
  return name === RUN || (name === AMEND && listIn(args, "calls").length > 0);
}

function listIn(args: unknown, key: string): unknown[] {
  return isObject(args) && Array.isArray(args[key]) ? args[key] : [];
}

/** Whether the plan has the steps that this call adds, as it has when the SDK runs the call again after a stop. */
export async function addsKnownSteps(
  orchestrator: Orchestrator,
  { planId }: Task,
  { name, args }: SdkCall,
): Promise<boolean> {
  const steps = name === AMEND ? listIn(args, "steps") : [];
  if (steps.length === 0 || planId === undefined) return false;
  const known = (await orchestrator.document(planId, { masked: true })).steps;
  const last = known.slice(-steps.length);
  return known.length > steps.length && steps.every((step, at) => isObject(step) && step.id === last[at]!.id);
}
