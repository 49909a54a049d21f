import type { Deps } from "../deps.js";
import type { DivergenceKind } from "../divergence/divergence.js";
import type { StoredEvent } from "../state/emitter.js";
import { departuresIn } from "../state/request.js";
import { prunedUntil } from "../store/archive.js";
import { eventsOfTopic, submissionTimes, type TopicEvent } from "../store/audit.js";
import { DAY_MS, HOUR_MS } from "../util/duration.js";
import { InputError } from "../util/errors.js";
import { getOrCreate, increment } from "../util/maps.js";
import { timeOf } from "../util/time-filter.js";
import { savingsOf, type Prompt, type Saving } from "./savings.js";
import { writesSince } from "./writes.js";

const MOST_BUCKETS = 200;

/** An approval in less time counts as too fast: even a one-step review takes longer to read. */
export const TOO_FAST_MS = 5000;

export interface ReportOptions {
  /** A length of time such as `24h`, an ISO date or date-time, or milliseconds since 1970. Default `7d`. */
  since?: string | number | undefined;
}

const NO_COUNTS = {
  /** Times that a person was asked. */
  requests: 0,
  /** Signatures. A request that needs two people has two. */
  approvals: 0,
  /** Approvals given in under `tooFastMs`, by the reading time or else by the time since the request. */
  tooFast: 0,
  /** Approvals given while the approval budget was exceeded. */
  overBudget: 0,
  /** Reading time, where it was measured. */
  readMs: 0,
  rejections: 0,
  denials: 0,
  divergences: 0,
  /** Plans count when they were submitted, and writes when they were sent. */
  plans: 0,
  writes: 0,
  /** Writes that no person signed, by themselves or through a scope. */
  unsupervised: 0,
};

export type ReportCounts = typeof NO_COUNTS;

/** Times are in milliseconds since 1970. */
export interface Report {
  since: number;
  until: number;
  totals: ReportCounts;
  /** `mean` is over the hours of the clock that had an approval. `budget` is the configured requests an hour. */
  approvalsPerHour: { mean: number; peak: number; budget: number };
  /** The most requests of one tenant in any 60 minutes, which is what the budget limits. */
  requestsPerHour: { peak: number; budget: number };
  /** Of the `measured` approvals that came with a reading time. */
  reading: { measured: number; medianMs: number | undefined; tooFastMs: number };
  /** From 0 to 1. Undefined without writes. */
  unsupervisedRate: number | undefined;
  approvers: ({ name: string } & Pick<ReportCounts, "approvals" | "tooFast" | "overBudget" | "readMs">)[];
  denialsByRule: Record<string, number>;
  divergencesByKind: Partial<Record<DivergenceKind, number>>;
  /** What would have saved the most prompts, best first. They overlap, so they do not add up. */
  savings: Saving[];
  /** An hour, or a whole number of days. */
  bucketMs: number;
  /** The whole period, oldest first, in UTC and with the empty ones. */
  buckets: ({ start: number } & ReportCounts)[];
}

function startOf(since: string | number, now: number): number {
  const start = timeOf("since", since, now);
  if (start > now) throw new InputError(`since is in the future: ${since}.`);
  return start;
}

const mostFirst = (counts: Map<string, number>): Record<string, number> =>
  Object.fromEntries([...counts].sort(([, one], [, other]) => other - one));

/** `times` are in order. */
function mostInAnHour(times: readonly number[]): number {
  let [most, oldest] = [0, 0];
  for (const [index, at] of times.entries()) {
    while (times[oldest]! <= at - HOUR_MS) oldest++;
    most = Math.max(most, index - oldest + 1);
  }
  return most;
}

/** The events of one period, counted in total and by bucket. */
class Period {
  readonly totals = { ...NO_COUNTS };
  readonly bucketMs: number;
  readonly buckets: Report["buckets"];

  constructor(
    private readonly deps: Deps,
    readonly since: number,
    readonly until: number,
  ) {
    const span = until - since;
    const size = (this.bucketMs =
      span <= MOST_BUCKETS * HOUR_MS ? HOUR_MS : Math.ceil(span / MOST_BUCKETS / DAY_MS) * DAY_MS);
    const first = since - (since % size);
    const length = Math.floor((until - first) / size) + 1;
    this.buckets = Array.from({ length }, (_, index) => ({ start: first + index * size, ...NO_COUNTS }));
  }

  /** Undefined outside the period. */
  bucketAt(at: number): Report["buckets"][number] | undefined {
    const isInside = at >= this.since && at <= this.until;
    return isInside ? this.buckets[Math.floor((at - this.buckets[0]!.start) / this.bucketMs)] : undefined;
  }

  count(at: number, counts: Partial<ReportCounts>, ...others: Partial<ReportCounts>[]): void {
    const bucket = this.bucketAt(at);
    if (!bucket) return;
    for (const key in counts)
      for (const sum of [this.totals, bucket, ...others])
        sum[key as keyof ReportCounts]! += counts[key as keyof ReportCounts]!;
  }

  async each<Type extends StoredEvent["type"]>(
    type: Type,
    take: (event: Extract<StoredEvent, { type: Type }>, place: TopicEvent) => void,
  ): Promise<void> {
    for await (const place of eventsOfTopic(this.deps.journal.driver, type, this.since, this.until))
      take(JSON.parse(place.body) as Parameters<typeof take>[0], place);
  }
}

async function countApprovals(
  { trust, requestsPerHour }: Deps,
  period: Period,
  prompts: ReadonlyMap<string, Prompt>,
): Promise<Pick<Report, "approvalsPerHour" | "reading" | "approvers">> {
  const byHour = new Map<number, number>();
  const names = new Map<string, string>();
  const approvers = new Map<string, Report["approvers"][number]>();
  const readings: number[] = [];
  await period.each("signed", ({ signature: { statement }, readMs, overBudget }, { stream, at }) => {
    const { publicKey, digest, answer } = statement;
    const prompt = prompts.get(`${stream} ${digest}`);
    if (prompt && answer.action === "approve") prompt.isApproved = true;
    if (readMs !== undefined) readings.push(readMs);
    const name = getOrCreate(names, `${publicKey} ${statement.as?.name}`, () => trust.nameOf(statement));
    const unseen = { name, approvals: 0, tooFast: 0, overBudget: 0, readMs: 0 };
    const approver = getOrCreate(approvers, name, () => unseen);
    // Without a measured reading time, the age of the request is an upper bound for it.
    const longestMs = readMs ?? at - (prompt?.at ?? -Infinity);
    const counts = {
      approvals: 1,
      tooFast: Number(longestMs < TOO_FAST_MS),
      overBudget: overBudget ? 1 : 0,
      readMs: readMs ?? 0,
    };
    period.count(at, counts, approver);
    increment(byHour, Math.floor(at / HOUR_MS));
  });
  readings.sort((one, other) => one - other);
  const middle = (readings.length - 1) / 2;
  const medianMs =
    readings.length > 0 ? (readings[Math.floor(middle)]! + readings[Math.ceil(middle)]!) / 2 : undefined;
  return {
    approvalsPerHour: {
      mean: period.totals.approvals / (byHour.size || 1),
      peak: [...byHour.values()].reduce((peak, count) => Math.max(peak, count), 0),
      budget: requestsPerHour,
    },
    reading: { measured: readings.length, medianMs, tooFastMs: TOO_FAST_MS },
    approvers: [...approvers.values()].sort((one, other) => other.approvals - one.approvals),
  };
}

/** How much attention was asked for and given. */
export async function report(deps: Deps, { since = "7d" }: ReportOptions = {}): Promise<Report> {
  const until = deps.clock();
  // Counts from before that would lack the archived plans.
  const pruned = (await deps.journal.driver.read(prunedUntil())) ?? -1;
  const period = new Period(deps, Math.max(startOf(since, until), Math.min(pruned + 1, until)), until);
  const prompts = new Map<string, Prompt>();
  const byKind = new Map<string, number>();
  const byRule = new Map<string, number>();
  const timesByTenant = new Map<string | null, number[]>();

  await period.each("requested", ({ request }, { stream, seq, at, tenant }) => {
    const { type, digest, reasons } = request;
    const divergences = departuresIn(request);
    getOrCreate(timesByTenant, tenant, () => []).push(at);
    period.count(at, { requests: 1, divergences: divergences.length });
    for (const { kind } of divergences) increment(byKind, kind);
    const [first] = divergences;
    const isOneBound = divergences.every(
      ({ kind, tool, path }) => kind === "arguments" && tool === first!.tool && path === first!.path,
    );
    const bound = isOneBound && first?.path ? { tool: first.tool, path: first.path } : undefined;
    const hasReasons = Boolean(reasons?.length);
    prompts.set(`${stream} ${digest}`, { stream, seq, at, type, hasReasons, bound, isApproved: false });
  });
  const approvals = await countApprovals(deps, period, prompts);
  await period.each("denied", ({ rule }, { at }) => {
    period.count(at, { denials: 1 });
    increment(byRule, rule);
  });
  // A rejected plan with a clean-up has both a `stopping` and an `ended` event, and must be counted once.
  const rejected = new Set<number>();
  for (const type of ["stopping", "ended"] as const) {
    await period.each(type, ({ status }, { stream, at }) => {
      if (status !== "rejected" || rejected.has(stream)) return;
      rejected.add(stream);
      period.count(at, { rejections: 1 });
    });
  }
  for await (const { at } of submissionTimes(deps.journal.driver, period.since, until))
    period.count(at, { plans: 1 });
  const isOneBucket = (from: number, to: number): boolean =>
    period.bucketAt(from) === period.bucketAt(Math.min(to, until));
  for await (const { at, ...writes } of writesSince(deps, period.since, isOneBucket))
    period.count(at, writes);

  const { totals, bucketMs, buckets } = period;
  const peak = [...timesByTenant.values()].reduce((most, times) => Math.max(most, mostInAnHour(times)), 0);
  return {
    since: period.since,
    until,
    totals,
    ...approvals,
    requestsPerHour: { peak, budget: deps.requestsPerHour },
    unsupervisedRate: totals.writes > 0 ? totals.unsupervised / totals.writes : undefined,
    denialsByRule: mostFirst(byRule),
    divergencesByKind: mostFirst(byKind),
    savings: await savingsOf(deps, [...prompts.values()]),
    bucketMs,
    buckets,
  };
}
