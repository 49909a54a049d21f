import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { browserTests, visit } from "../support/browser.js";
import { Project, ROOT } from "../support/command.js";
import { scratch } from "../support/shop.js";
import { follow, press, reaches } from "./support.js";

const inBrowser = browserTests("the inbox from the packed package");

const FILES = {
  "asplanned.config.mjs": `
    import { writeFileSync } from "node:fs";
    const execute = () => writeFileSync("deployed", "");
    export default { tools: [{ name: "deploy", description: "Deploy", input: { type: "object" }, execute }] };`,
  "plan.json": { goal: "Deploy the site", steps: [{ id: "deploy", tool: "deploy" }] },
};

async function serve(project) {
  const server = project.start(["serve", "--port", "0", "--json"]);
  return { ...server, url: new URL(JSON.parse(await server.waitFor("}")).url) };
}

test("serve prints one sign-in link, shows what other processes store, and stops on a signal", async () => {
  const project = new Project(FILES);
  const { url, child, finished } = await serve(project);
  expect(url.href).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{43}$/);
  await project.run(["plan", "--file", "plan.json"]);
  expect(await (await fetch(url)).text()).toContain("Deploy the site");
  child.kill("SIGTERM");
  expect(await finished).toMatchObject({ code: 0, stdout: `{"url":"${url.href}"}\n` });
});

test.runIf(existsSync("/proc/net/tcp"))("it listens on loopback alone", async () => {
  const { url } = await serve(new Project(FILES));
  const port = Number(url.port).toString(16).toUpperCase().padStart(4, "0");
  const listening = readFileSync("/proc/net/tcp", "utf8").match(
    new RegExp(`\\w+:${port}(?= 0+:0000 0A)`, "g"),
  );
  expect(listening).toEqual([`0100007F:${port}`]);
});

test("a port that is taken, or is none, gets a clear error", async () => {
  const project = new Project(FILES);
  const { url } = await serve(project);
  expect(await project.run(["serve", "--port", url.port])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`port ${url.port}: it is in use. Choose another with --port`),
  });
  expect(await project.run(["serve", "--port", "70000"])).toMatchObject({ code: 2 });
});

inBrowser.runIf(process.env.TEST_PACKAGE === "1")(
  "the page works from the packed package",
  { timeout: 600_000 },
  async () => {
    const { folder, home } = new Project({ ...FILES, "package.json": { private: true } });
    const packed = scratch();
    const { stdout } = await execa({
      cwd: ROOT,
    })`npm pack --ignore-scripts --json --pack-destination ${packed}`;
    const inProject = execa({ cwd: folder, env: { ASPLANNED_HOME: home } });
    await inProject`npm install --no-audit --no-fund ${join(packed, JSON.parse(stdout)[0].filename)}`;
    const command = join(folder, "node_modules/.bin/asplanned");
    await inProject({ reject: false })`${command} plan --file plan.json`;
    const server = inProject({ reject: false })`${command} serve --port 0 --json`;
    onTestFinished(async () => {
      server.kill();
      await server;
    });
    const { value: line } = await server[Symbol.asyncIterator]().next();

    const page = await visit(JSON.parse(line).url);
    await follow(page, "Deploy the site");
    await reaches(page, "pending");
    expect(await page.evaluate("getComputedStyle(document.querySelector('.columns')).display")).toBe("grid");
    await press(page, "Approve");
    await press(page, "Run");
    await reaches(page, "completed");
    expect(existsSync(join(folder, "deployed"))).toBe(true);
  },
);
