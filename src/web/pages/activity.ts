import { count, describeLogEntry, firstLines, type LogEntry, type Orchestrator } from "../../internal.js";
import { html, type Html } from "../html.js";
import { clockTime } from "./words.js";

const LAST = 25;
const MOST_DETAILS = 5;

function line(entry: LogEntry): Html {
  const { text, details } = describeLogEntry(entry);
  return html`<li>
    ${clockTime(entry.at)}
    <div>
      <p>${text}</p>
      ${firstLines(details, MOST_DETAILS).map((detail) => html`<p class="hint">${detail}</p>`)}
    </div>
  </li>`;
}

/** The end of the log, newest first. */
export async function activity(orchestrator: Orchestrator, id: string): Promise<Html> {
  const { entries, omitted } = await orchestrator.log(id, { last: LAST });
  return html`<ol class="activity card small">
      ${entries.toReversed().map(line)}
    </ol>
    ${omitted > 0 && html`<p class="hint"><code>asplanned log ${id}</code> shows ${count(omitted, "earlier entry", "earlier entries")}.</p>`}`;
}
