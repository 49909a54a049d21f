import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { approveIn, copyOfExample } from "../support/example.js";

async function fleetUnderScope() {
  const project = copyOfExample("rolling-deploy");
  const ctl = (action) =>
    JSON.parse(
      execFileSync(process.execPath, ["ctl.mjs", action], { cwd: project.folder, encoding: "utf8" }),
    );
  ctl("up");
  onTestFinished(() => void ctl("down"));
  const scope = (await project.run(["scope", "request", "scope.yaml", "--json"])).json;
  expect(await approveIn(project, scope.id)).toMatchObject({ status: "approved" });
  const deploy = (version, ...more) =>
    project.run(["run", "--file", "deploy.yaml", "--param", `version=${version}`, ...more, "--json"]);
  const serving = () => ctl("status").map(({ version, drained }) => (drained ? "drained" : version));
  return { project, scope, deploy, serving };
}

test("five deploys need no prompt, one service at a time, and the sixth waits before it drains anything", async () => {
  const { project, scope, deploy, serving } = await fleetUnderScope();
  let last;
  for (const version of ["2.0", "3.0", "4.0", "5.0", "6.0"]) {
    last = await deploy(version);
    expect(last).toMatchObject({ code: 0, json: { status: "completed", approvedBy: "scope" } });
    expect(serving()).toEqual([version, version, version]);
  }
  const exported = (await project.run(["audit", "export", last.json.id])).stdout.trim().split("\n");
  const intents = exported
    .map((line) => JSON.parse(JSON.parse(line).body))
    .filter(({ type }) => type === "intent");
  expect(intents.map(({ step, args }) => `${step} ${args.service}`)).toEqual(
    ["web-1", "web-2", "web-3"].flatMap((name) =>
      ["drain", "deploy", "healthy", "undrain"].map((step) => `${step} ${name}`),
    ),
  );
  expect(intents[1].authority).toEqual({ by: "scope", scope: scope.id });

  const sixth = await deploy("7.0");
  expect(sixth.code).toBe(3);
  expect(sixth.json.request.divergences.map(({ kind }) => kind)).toEqual(["scope", "scope", "scope"]);
  expect(serving()).toEqual(["6.0", "6.0", "6.0"]);
}, 300_000);

test("a failed health check rolls every service back; another service and a revoked scope each wait", async () => {
  const { project, scope, deploy, serving } = await fleetUnderScope();
  const broken = await deploy("2.0-web-2");
  expect(broken).toMatchObject({ code: 1, json: { status: "failed", calls: { irreversible: 4 } } });
  expect(serving()).toEqual(["1.0", "1.0", "1.0"]);

  const other = await deploy("2.0", "--param", 'services=["db-1"]');
  expect(other).toMatchObject({ code: 3, json: { status: "pending" } });
  expect(other.json.request.reasons[0]).toContain('service "db-1" is not on the list');

  await project.run(["scope", "revoke", scope.id]);
  expect(await deploy("2.0")).toMatchObject({ code: 3, json: { status: "pending" } });
  expect(serving()).toEqual(["1.0", "1.0", "1.0"]);
}, 300_000);
