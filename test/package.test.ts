import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { ROOT } from "./support/command.js";

const IS_WANTED = process.env.TEST_PACKAGE === "1";
const TIMEOUT_MS = 600_000;
const { version, devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

const JOB = `
import { createOrchestrator, defineTool, type Outcome } from "asplanned";
import { scriptedModel } from "asplanned/testing";
import { z } from "zod";

const paid: number[] = [];
const pay = defineTool({
  name: "pay",
  description: "Pay an amount",
  input: z.object({ amount: z.number() }),
  reversibility: "irreversible",
  execute: async (args) => {
    // @ts-expect-error The arguments are typed from the schema.
    args.amount satisfies string;
    return paid.push(args.amount);
  },
});
const model = scriptedModel([{ plan: { steps: [{ id: "once", tool: "pay", args: { amount: 12 } }] } }]);
const orchestrator = await createOrchestrator({ tools: [pay], model });
const plan = await orchestrator.plan("Pay 12");
await orchestrator.approve(plan.id, { digest: plan.digest });
const outcome: Outcome = await orchestrator.run(plan.id);
await orchestrator.close();
console.log(JSON.stringify({ status: outcome.status, paid }));
`;

if (!IS_WANTED)
  console.warn("The package is not installed and tried, since that needs the registry. Set TEST_PACKAGE=1.");

describe.runIf(IS_WANTED)("the installed package", { timeout: TIMEOUT_MS }, () => {
  let base: string;
  let source: string;

  async function run(cwd: string, file: string, ...args: string[]): Promise<string> {
    // What `npm test` says about this project must not reach the installs.
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/^npm_(config_local_prefix|package_)/.test(name),
    );
    const env = { ...Object.fromEntries(inherited), ASPLANNED_HOME: join(base, "home") };
    const { stdout } = await promisify(execFile)(file, args, { cwd, env }).catch((error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    });
    return stdout;
  }

  function emptyFolder(name: string): string {
    mkdirSync(join(base, name));
    return join(base, name);
  }

  const install = (folder: string, ...args: string[]) =>
    run(folder, "npm", "install", "--engine-strict", "--prefer-offline", "--no-audit", "--no-fund", ...args);

  async function runsTheExample(folder: string, bin: string) {
    const command = async (...args: string[]) => JSON.parse(await run(folder, bin, ...args, "--json"));
    expect(await command("--version")).toEqual({ version });
    await command("init");
    const { id, digest } = await command("plan", "--file", "example.plan.yaml");
    await command("approve", id, "--digest", digest);
    expect((await command("run", id)).status).toBe("completed");
    expect(readFileSync(join(folder, "workspace/hello.txt"), "utf8")).toBe("Hello, world!");
    const [, schema] = /\$schema=(.*)/.exec(readFileSync(join(folder, "example.plan.yaml"), "utf8"))!;
    expect(schema).toContain("node_modules/asplanned/schemas/plan.schema.json");
    expect(existsSync(new URL(schema!, pathToFileURL(`${folder}/`)))).toBe(true);
  }

  async function worksLocally(name: string, spec: string) {
    const folder = emptyFolder(name);
    writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, type: "module" }));
    await install(folder, spec);
    await runsTheExample(folder, join(folder, "node_modules/.bin/asplanned"));

    await install(folder, ...["typescript", "@types/node"].map((tool) => `${tool}@${devDependencies[tool]}`));
    writeFileSync(join(folder, "job.ts"), JOB);
    const compilerOptions = {
      strict: true,
      module: "nodenext",
      target: "es2023",
      types: ["node"],
      skipLibCheck: true,
    };
    writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["job.ts"] }));
    await run(folder, join(folder, "node_modules/.bin/tsc"));
    expect(JSON.parse(await run(folder, process.execPath, "job.js"))).toEqual({
      status: "completed",
      paid: [12],
    });
  }

  // A copy, so that uncommitted changes count, and packing does not rebuild dist/ under the other tests.
  beforeAll(async () => {
    base = mkdtempSync(join(tmpdir(), "asplanned-package-"));
    source = emptyFolder("source");
    const listed = await run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
    for (const file of listed.split("\0").filter((each) => each && existsSync(join(ROOT, each))))
      cpSync(join(ROOT, file), join(source, file));
    await run(source, "git", "init");
    await run(source, "git", "add", ".");
    await run(
      source,
      "git",
      "-c",
      "user.name=test",
      "-c",
      "user.email=test@example.com",
      "commit",
      "--no-gpg-sign",
      "-m",
      "Copy",
    );
  });

  afterAll(() => rmSync(base, { recursive: true, force: true }), TIMEOUT_MS);

  test("from npm pack, the command and the typed library run a plan, and so does a global install", async () => {
    await run(source, "npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund");
    await run(source, "npm", "pack", "--pack-destination", base);
    const tarball = join(base, `asplanned-${version}.tgz`);
    await worksLocally("packed", tarball);

    const prefix = emptyFolder("prefix");
    await install(base, "--global", "--prefix", prefix, tarball);
    // The SDK brings a copy of the API, and would get nothing from a command that has a newer one.
    const [sdk, spans] = [join(base, "sdk.cjs"), join(base, "spans.txt")];
    const contents = `const exported = require("./test/host/telemetry.ts").recordTelemetry();
      process.on("exit", () => require("node:fs").appendFileSync(${JSON.stringify(spans)}, exported().spans.join()));`;
    buildSync({ stdin: { contents, resolveDir: ROOT }, bundle: true, platform: "node", outfile: sdk });
    vi.stubEnv("NODE_OPTIONS", `--require ${JSON.stringify(sdk)}`);
    await runsTheExample(emptyFolder("bare"), join(prefix, "bin/asplanned"));
    expect(readFileSync(spans, "utf8")).toContain("asplanned.run");
  });

  test("from a git URL, the command and the typed library run a plan", async () => {
    await worksLocally("cloned", `git+${pathToFileURL(source).href}`);
  });
});
