import { once } from "node:events";
import { createInterface, type ReadLineOptions } from "node:readline";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError, visibleText } from "../internal.js";

/** Whether a person can be shown something and asked. */
export function isInteractive(): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true;
}

const TYPED_AHEAD_MS = 50;
let hasAsked = false;

/** What was typed after one answer, such as a second `y`, is no answer to a question that had not been put. */
async function discardTypedAhead(): Promise<void> {
  const { stdin } = process;
  // Raw mode hands over an unfinished line too.
  stdin.setRawMode(true).resume();
  await sleep(TYPED_AHEAD_MS);
  stdin.pause().setRawMode(false);
}

/** Undefined when the input ends first. */
async function readLine(question: string, options: Partial<ReadLineOptions>): Promise<string | undefined> {
  if (hasAsked && process.stdin.readable) await discardTypedAhead();
  hasAsked = true;
  const reader = createInterface({ input: process.stdin, ...options });
  reader.once("SIGINT", () => {
    reader.close();
    process.kill(process.pid, "SIGINT");
  });
  process.stderr.write(question);
  const [typed] = (await Promise.race([once(reader, "line"), once(reader, "close")])) as [string?];
  reader.close();
  if (typed === undefined || options.terminal) process.stderr.write("\n");
  return typed;
}

/** Only y or yes is a yes. Enter and the end of input are a no, and anything else asks again. */
export async function confirm(question: string): Promise<boolean> {
  for (;;) {
    const answer = (await readLine(`${question} [y/N] `, { terminal: false }))?.trim() ?? "";
    if (/^y(es)?$/i.test(answer)) return true;
    if (/^(no?)?$/i.test(answer)) return false;
  }
}

/** Reads a line without showing it. */
export async function askHidden(question: string): Promise<string> {
  const output = new Writable({ write: (_chunk, _encoding, done) => done() });
  const answer = await readLine(`${question} `, { output, terminal: true, historySize: 0 });
  if (answer === undefined) throw new InputError("Nothing was typed, so nothing was changed.");
  return answer;
}

/** Puts the model's question to the person. Undefined if they give no answer. */
export async function askQuestion(
  question: string,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const asked = question.split("\n").map((line) => `  ${visibleText(line)}`);
  return readLine(["The model asks:", ...asked, "Your answer: "].join("\n"), { terminal: false, signal });
}
