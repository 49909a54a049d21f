// The main job through the real commands: plan, approve, run, halt, approve again, finish.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";

const WAITING_FOR_A_PERSON = 3;
const command = join(import.meta.dirname, "../../dist/cli/main.js");
const folder = mkdtempSync(join(tmpdir(), "asplanned-demo-"));
const env = { ...process.env, SHOP_FOLDER: join(folder, "shop"), ASPLANNED_HOME: join(folder, "keys") };
const atTerminal = process.stdin.isTTY && process.stdout.isTTY;

function start(words, stdio) {
  return spawnSync(process.execPath, [command, ...words], {
    cwd: import.meta.dirname,
    env,
    stdio,
    encoding: "utf8",
  });
}

function asplanned(...words) {
  console.log(`\n$ asplanned ${words.join(" ")}`);
  return start(words, "inherit").status;
}

function ask(...words) {
  return JSON.parse(start([...words, "--json"], ["ignore", "pipe", "inherit"]).stdout);
}

function approve(id) {
  if (atTerminal) asplanned("approve", id);
  else {
    const { status, request } = ask("show", id);
    // A run that halts has shown its review already.
    if (status === "pending") asplanned("show", id);
    console.log("\nThere is no terminal to ask at, so the demo signs with a throwaway key.");
    asplanned("approve", id, "--digest", request.digest);
  }
  return ask("show", id).status === "approved";
}

console.log("$ asplanned plan --file plan.yaml");
const { id, status } = ask("plan", "--file", "plan.yaml");
console.log(`Plan ${id} is ${status}.`);

let exitCode = WAITING_FOR_A_PERSON;
while (exitCode === WAITING_FOR_A_PERSON && approve(id)) exitCode = asplanned("run", id);

const shop = new DatabaseSync(join(env.SHOP_FOLDER, "shop.db"));
const { refunds, total } = shop
  .prepare("SELECT COUNT(*) AS refunds, TOTAL(amount) AS total FROM refunds")
  .get();
const mails = readdirSync(join(env.SHOP_FOLDER, "mail")).length;
console.log(
  `\nThe shop has ${refunds} refunds, EUR ${total.toFixed(2)} in all, and ${mails} mails. It is in ${env.SHOP_FOLDER}`,
);
process.exitCode = exitCode;
