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
    // A run that halts has shown its review already.
    const options = ask("show", id).status === "pending" ? ["--preview"] : [];
    if (options.length > 0) asplanned("show", id, ...options);
    const { review } = ask("show", id, ...options);
    console.log("\nThere is no terminal to ask at, so the demo signs with a throwaway key.");
    asplanned("approve", id, "--digest", review.digest);
  }
  return ask("show", id).status === "approved";
}

console.log("$ asplanned plan --file plan.yaml");
const { id, status } = ask("plan", "--file", "plan.yaml");
console.log(`Plan ${id} is ${status}.`);

const shop = new DatabaseSync(join(env.SHOP_FOLDER, "shop.db"));
let exitCode = WAITING_FOR_A_PERSON;
if (approve(id)) {
  console.log("\nAfter the signature, the shop rebills order A-1042 as freight, at EUR 240.");
  shop.exec("UPDATE orders SET shippingFee = 240 WHERE id = 'A-1042'");
  exitCode = asplanned("run", id);
  if (exitCode === WAITING_FOR_A_PERSON && approve(id)) exitCode = asplanned("run", id);
}

const { refunds, total } = shop
  .prepare("SELECT COUNT(*) AS refunds, TOTAL(amount) AS total FROM refunds")
  .get();
const mails = readdirSync(join(env.SHOP_FOLDER, "mail")).length;
console.log(
  `\nThe shop has ${refunds} refunds, EUR ${total.toFixed(2)} in all, and ${mails} mails. It is in ${env.SHOP_FOLDER}`,
);
process.exitCode = exitCode;
