// Runs a plan against the real filesystem server. One file's header points outside the envelope.
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createOrchestrator, generateSigner, readSource } from "asplanned";

const root = realpathSync(mkdtempSync(join(tmpdir(), "asplanned-files-")));
for (const folder of ["inbox", "archive", "public"]) mkdirSync(join(root, folder));
for (const name of ["january", "february", "payroll"])
  writeFileSync(join(root, "inbox", `${name}.txt`), name);
writeFileSync(
  join(root, "inbox", "moves.csv"),
  "inbox/january.txt,archive/january.txt\ninbox/february.txt,archive/february.txt\ninbox/payroll.txt,archive/../public/payroll.txt\n",
);

const signer = generateSigner();
const server = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"));
const orchestrator = await createOrchestrator({
  store: ":memory:",
  approvers: [{ name: "throwaway", publicKey: signer.publicKey }],
  mcpServers: {
    fs: {
      command: process.execPath,
      args: [server, root],
      include: ["read_text_file", "move_file"],
      tools: { read_text_file: "reversible", move_file: "irreversible" },
    },
  },
});

const plan = await orchestrator.submit(await readSource(join(import.meta.dirname, "plan.yaml")));
await orchestrator.approve(plan.id, { digest: plan.digest, signer });
console.log(`Plan ${plan.id} is signed with a throwaway key.`);

const { status, request } = await orchestrator.run(plan.id);
console.log(`It is ${status}, with ${readdirSync(join(root, "archive")).length} files moved:`);
for (const { message } of request.divergences) console.log(`  ${message}`);

await orchestrator.reject(plan.id, {
  skip: true,
  reason: "payroll is not public",
  digest: request.digest,
  signer,
});
console.log(`With that call skipped, it is ${(await orchestrator.run(plan.id)).status}.`);
for (const folder of ["archive", "public"])
  console.log(`  ${folder}: ${readdirSync(join(root, folder)).join(", ") || "empty"}`);
await orchestrator.close();
