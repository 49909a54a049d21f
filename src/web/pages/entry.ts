import { count, listed, shortened, sumText, textOf, type Listed } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { badge, reviewPath, timeFromNow } from "./words.js";

// One plan or scope in a list.

const MOST_PARAMS = 6;
const MOST_AMOUNTS = 3;
const LONGEST_VALUE = 60;

const ASKS = {
  plan: badge("new plan", "accent"),
  scope: badge("new scope", "accent"),
  amendment: badge("halted", "caution"),
  outcome: badge("failed or in doubt", "danger"),
  undo: badge("undo", "caution"),
  cleanup: badge("clean-up owed", "danger"),
};

type ListedPlan = Listed & { kind: "plan" };

function firstOf(all: readonly Content[], most: number): Content {
  return [
    all.slice(0, most),
    all.length > most && html`<span class="hint">and ${all.length - most} more</span>`,
  ];
}

function parameters({ params, key }: ListedPlan): Content {
  const pairs = Object.entries(params).map(
    ([name, value]) => html`<code class="value">${name}=${shortened(textOf(value), LONGEST_VALUE)}</code> `,
  );
  const keyed = key && html`<span class="hint">key <code>${shortened(key, LONGEST_VALUE)}</code></span>`;
  return (
    (pairs.length > 0 || keyed) &&
    html`<span class="params small">${firstOf(pairs, MOST_PARAMS)}${keyed}</span>`
  );
}

function amountsOf({ amounts }: ListedPlan): Content {
  const lines = amounts.map(
    (sum) =>
      html`<span>
        <span class="hint">${sum.argument} asked${sum.most !== undefined && !sum.isExact && ", up to"}</span>
        <strong>${sum.most === undefined ? "no known limit" : sumText(sum)}</strong>
      </span>`,
  );
  return lines.length > 0 && html`<span class="amounts">${firstOf(lines, MOST_AMOUNTS)}</span>`;
}

function facts(entry: Listed): Content {
  const { agent, requester, tenant, signedBy } = entry;
  const plan = entry.kind === "plan" ? entry : undefined;
  const writes = plan ? plan.calls.irreversible + plan.calls.undoable : 0;
  const texts = [
    `agent ${agent}`,
    tenant !== undefined && `tenant ${tenant}`,
    requester && `asked by ${requester}`,
    signedBy.length > 0 && `signed by ${listed(signedBy)}`,
    plan?.approvedBy && plan.approvedBy !== "signature" && `approved by ${plan.approvedBy}`,
    writes > 0 && `${count(writes, "write")} made`,
  ];
  return texts.map((text) => text && html`<span>${text}</span> `);
}

function badgeOf(entry: Listed): Html {
  const { status, waiting } = entry;
  if (entry.kind === "plan") {
    if (!waiting) return entry.isPartlyUndone ? badge("partly undone", "caution") : badge(status);
    return entry.request === "outcome" && status === "halted"
      ? badge("in doubt", "danger")
      : ASKS[entry.request!];
  }
  if (waiting) return ASKS.scope;
  if (!entry.outdated) return badge(status);
  return badge(entry.outdated.some(({ tool }) => !tool) ? "no longer applies" : "partly applies", "caution");
}

export function entryLink(entry: Listed): Html {
  const { id, status, createdAt, expiresAt } = entry;
  const isPlan = entry.kind === "plan";
  return html`<a id="item-${id}" href="${reviewPath(id)}" data-stop>
    ${badgeOf(entry)}
    <span class="about">
      <span class="title">${isPlan ? entry.goal : (entry.purpose ?? entry.name)}</span>
      ${isPlan && parameters(entry)}
      <span class="meta hint"><code>${id}</code> <span>${timeFromNow(createdAt)}</span> ${facts(entry)}</span>
    </span>
    <span class="side">
      ${isPlan && amountsOf(entry)}
      ${expiresAt !== undefined && status !== "expired" && html`<span class="hint">expires ${timeFromNow(expiresAt)}</span>`}
    </span>
  </a>`;
}
