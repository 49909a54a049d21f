import { findLinks } from "../plan/links.js";
import { visibleText } from "../util/visible-text.js";
import { count, truncate } from "../util/words.js";
import type { FailedRun, Notification, Place, WaitingRequest } from "./notification.js";

const LONGEST_TITLE = 200;

const HEADLINES: Record<WaitingRequest["request"], (id: string) => string> = {
  plan: (id) => `Plan ${id} waits for approval`,
  amendment: (id) => `Plan ${id} halted, and needs a decision`,
  outcome: (id) => `Plan ${id} has a call that failed or whose outcome is unknown`,
  undo: (id) => `The undo of plan ${id} waits for approval`,
  cleanup: (id) => `Plan ${id} has stopped, and its clean-up waits for approval`,
  scope: (id) => `Scope ${id} waits for approval`,
};

const escaped = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** One short line, with no word that a chat client would turn into a link or a mention. */
function inert(text: string): string {
  const words = text
    .split(/\s+/)
    .map((word) => (findLinks(word).length > 0 ? word.normalize("NFKC").replace(/[.。:]/g, "[$&]") : word));
  return truncate(visibleText(words.join(" ")).replaceAll("@", "[@]").trim(), LONGEST_TITLE);
}

const plain = (text: string): object => ({ type: "plain_text", text: escaped(text), emoji: false });
const section = (text: object): object => ({ type: "section", text });
const linkTo = (url: string, label: string): string => `<${escaped(url)}|${escaped(label)}>`;
const markup = (text: string): object => section({ type: "mrkdwn", text, verbatim: true });

const placeWords = ({ environment, tenant }: Place): string =>
  `${inert(environment)}${tenant === undefined ? "" : `, tenant ${inert(tenant)}`}`;

function blocksOf(headline: string, data: (WaitingRequest | FailedRun) & Place): object[] {
  const { title, agent, url } = data;
  const facts = plain(`Agent ${inert(agent)}, environment ${placeWords(data)}`);
  return [
    markup(`*${linkTo(url, headline)}*`),
    section(plain(`“${inert(title)}”`)),
    { type: "context", elements: [facts] },
  ];
}

/**
 * A message for Slack's incoming webhooks. Text from a model stands only in `plain_text` blocks, and never
 * in `text`, which Slack and the services that imitate it read as markup.
 */
export function slackMessage({ type, data }: Notification): object {
  const quiet = { unfurl_links: false, unfurl_media: false };
  if (type !== "requests.grouped") {
    const headline =
      type === "run.failed" ? `A run of plan ${data.id} failed` : HEADLINES[data.request](data.id);
    return { text: linkTo(data.url, headline), blocks: blocksOf(headline, data), ...quiet };
  }
  const { count: total, perHour, requests, url } = data;
  const text = linkTo(url, count(total, "more request waits", "more requests wait"));
  const why = `Environment ${placeWords(data)} is over its approval budget of ${perHour} an hour, so messages are grouped.`;
  const lines = requests.map(({ id, title }) => section(plain(`${id}: “${inert(title)}”`)));
  const rest = total > requests.length ? [section(plain(`and ${total - requests.length} more`))] : [];
  return { text, blocks: [markup(`*${text}*`), section(plain(why)), ...lines, ...rest], ...quiet };
}
