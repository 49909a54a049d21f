import { existsSync } from "node:fs";
import { Project, type CommandOptions } from "../support/command.js";

/** Each call leaves a line in effects.jsonl. A call whose name is in HOLD waits until the file `release` exists. */
const TOOLS = `
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const { HOLD, FAIL } = process.env;
const record = (effect) => appendFileSync("effects.jsonl", JSON.stringify(effect) + "\\n");
async function act(tool, args) {
  if (args.name === FAIL) throw new Error("the service said no");
  record({ tool, ...args });
  if (args.name === HOLD) {
    console.error("holding");
    while (!existsSync("release")) await sleep(10);
  }
  return { id: tool + "-" + args.name };
}
const input = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const name = { type: "string" };

const tools = [
  {
    name: "people",
    description: "List who is owed money",
    input: input({}),
    reversibility: "reversible",
    execute: async () => JSON.parse(process.env.PEOPLE ?? '[{"name":"a","owed":10},{"name":"b","owed":20}]'),
  },
  {
    name: "pay",
    description: "Pay somebody",
    input: input({ name, amount: { type: "number" } }),
    reversibility: "irreversible",
    execute: (args) => act("pay", args),
  },
  {
    name: "tag",
    description: "Tag an account",
    input: input({ name }),
    reversibility: "undoable",
    execute: (args) => act("tag", args),
    undo: ({ args }) => act("untag", args),
  },
];
`;

export const PAYROLL = `goal: Pay what is owed
steps:
  - id: owed
    tool: people
  - id: payout
    tool: pay
    forEach: steps.owed
    envelope:
      name: { from: item.name }
      amount: { from: item.owed, min: 0, max: 50 }
    limits: { calls: 10 }
`;

/** With it, the payroll halts before paying anybody. */
export const ONE_TOO_LARGE = { env: { PEOPLE: '[{"name":"a","owed":10},{"name":"b","owed":240}]' } };

export const tag = (name: string) => ({ id: `tag_${name}`, tool: "tag", args: { name } });
export const pay = (name: string, amount = 5) => ({ id: `pay_${name}`, tool: "pay", args: { name, amount } });

/** A project with three tools, and the payroll in plan.yaml. */
export class Desk extends Project {
  constructor(settings: object = {}, preamble = "") {
    super({ "plan.yaml": PAYROLL });
    this.configure(settings, preamble);
  }

  configure(settings: object, preamble = ""): void {
    const config = `${TOOLS}\n${preamble}\nexport default { tools, ...${JSON.stringify(settings)} };`;
    this.write("asplanned.config.mjs", config);
  }

  json(args: string[], options?: CommandOptions) {
    return this.run([...args, "--json"], options);
  }

  /** Stores plan.yaml, or a plan of these steps. */
  async submit(steps?: object[]): Promise<{ id: string; digest: string; status: string }> {
    if (steps) this.write("plan.yaml", { goal: "A test", steps });
    return (await this.json(["plan", "--file", "plan.yaml"])).json;
  }

  async approved(steps?: object[]): Promise<string> {
    const { id, digest, status } = await this.submit(steps);
    if (status === "pending") await this.run(["approve", id, "--digest", digest]);
    return id;
  }

  get calls(): Record<string, unknown>[] {
    if (!existsSync(this.path("effects.jsonl"))) return [];
    return this.read("effects.jsonl")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  }

  /** Such as `pay a`, in order. */
  get effects(): string[] {
    return this.calls.map(({ tool, name }) => `${tool as string} ${name as string}`);
  }
}

export const lastLine = (text: string) => text.trimEnd().split("\n").at(-1)!;
