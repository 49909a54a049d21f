// Runs the support desk in a throwaway folder, and prints each command with its answer.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const bin = fileURLToPath(new URL("cli/main.js", import.meta.resolve("asplanned")));
const base = mkdtempSync(join(tmpdir(), "support-desk-"));
process.on("exit", () => rmSync(base, { recursive: true }));
const [desk, laptop] = [join(base, "desk"), join(base, "laptop")];
cpSync(fileURLToPath(new URL(".", import.meta.url)), desk, {
  recursive: true,
  filter: (path) => !path.endsWith(".asplanned"),
});
mkdirSync(laptop);

/** Runs one command with somebody's keys, and stops the tour unless it exits as expected. */
function asplanned(words, { as = "desk", exit = 0, cwd = desk, quiet = false } = {}) {
  const env = { ...process.env, ASPLANNED_HOME: join(base, "keys", as), ASPLANNED_PASSPHRASE: "" };
  const { status, stdout, stderr } = spawnSync(process.execPath, [bin, ...words.split(" ")], {
    cwd,
    env,
    encoding: "utf8",
  });
  if (!quiet) console.log(`\n${as}$ asplanned ${words}\n${(stderr + stdout).trimEnd()}`);
  if (status !== exit)
    throw new Error(`asplanned ${words} exited with ${status}, not ${exit}:\n${stderr}${stdout}`);
  return words.includes("--json") ? JSON.parse(stdout) : undefined;
}

const chapter = (title) => console.log(`\n\n== ${title}`);
const quietly = (words, options) => asplanned(`${words} --json`, { ...options, quiet: true });
const digestOf = (id) => quietly(`show ${id}`).request.digest;
const approve = (id, options) => asplanned(`approve ${id} --digest ${digestOf(id)}`, options);
const trust = (approvers) => writeFileSync(join(desk, "approvers.json"), JSON.stringify(approvers));

function plan(words) {
  const { id, status } = quietly(`plan ${words}`);
  console.log(`\ndesk$ asplanned plan ${words}\nPlan ${id} is ${status}.`);
  return id;
}

chapter("Three approvers, each with a key");
const approvers = Object.entries({ "team-lead": [], "finance-1": ["finance"], "finance-2": ["finance"] }).map(
  ([name, roles]) => {
    const { publicKey } = quietly("keys create", { as: name });
    return { name, publicKey, roles };
  },
);
trust(approvers);
asplanned("keys show --name team-lead", { as: "team-lead" });

chapter("Triage changes a phone number unasked. The number is masked, and the undo still has it");
const phone = plan("--agent triage --file plans/new-phone.yaml");
asplanned(`run ${phone}`);
asplanned(`undo ${phone}`);
asplanned(`log ${phone}`);

chapter("Triage lacks the capability to refund, and no agent may refund 900");
asplanned("plan --agent triage --file plans/refund.yaml --param amount=40", { exit: 4 });
asplanned("plan --agent billing --file plans/refund.yaml --param amount=900", { exit: 4 });

chapter("A refund needs two people from finance. The second signs on a machine that has only a key");
const refund = plan("--agent billing --file plans/refund.yaml --param amount=40");
approve(refund, { as: "team-lead", exit: 4 });
approve(refund, { as: "finance-1" });
asplanned(`run ${refund}`, { exit: 3, quiet: true });
asplanned(`request export ${refund} --output ../laptop/refund.json`);
asplanned(`request sign refund.json --digest ${digestOf(refund)} --output signed.json`, {
  as: "finance-2",
  cwd: laptop,
});
asplanned("request import ../laptop/signed.json");
asplanned(`run ${refund}`);
asplanned(`log ${refund}`);

chapter("Billing is supervised, so even tags ask. Its budget of 3 calls halts it until a person raises that");
const tags = plan("--agent billing --file plans/tag-all.yaml");
approve(tags, { as: "team-lead" });
asplanned(`run ${tags}`, { exit: 3 });
approve(tags, { as: "team-lead" });
asplanned(`run ${tags}`);

chapter("One signature on a scope lets triage acknowledge tickets with no prompt");
approve(quietly("scope request acknowledge.scope.yaml --agent triage").id, { as: "team-lead" });
asplanned(`run ${plan("--agent triage --file plans/acknowledge.yaml")}`);

chapter("What can triage do with nobody watching?");
asplanned("tools --agent triage");

chapter("CI notices more autonomy, and the agent's own cases refuse it");
asplanned("test");
asplanned("tools --check");
const autonomy = join(desk, "autonomy.mjs");
writeFileSync(
  autonomy,
  readFileSync(autonomy, "utf8").replace('"mail.send"', '"mail.send", "payments.write"'),
);
asplanned("tools --check", { exit: 4 });
asplanned("tools --update", { exit: 4 });

chapter("The record. A key that is removed stops counting");
asplanned("report --since 24h");
asplanned("audit verify");
trust(approvers.filter(({ name }) => name !== "finance-2"));
asplanned(`audit verify ${refund}`, { exit: 4 });

chapter("What the desk has really done");
console.log(JSON.stringify(JSON.parse(readFileSync(join(desk, ".asplanned/desk.json"), "utf8"))));
