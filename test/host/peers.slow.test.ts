import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { ROOT } from "../support/command.js";
import { scratch } from "../support/shop.js";
import { expectProgramToWork, manifest } from "./run-program.js";

const peers = Object.entries<string>(manifest.peerDependencies);
const SDK = ["@opentelemetry/sdk-metrics", "@opentelemetry/sdk-trace-base"];
const sdkAt = (value: unknown) => Object.fromEntries(SDK.map((name) => [name, value]));

const HOSTS = {
  lowest: {
    dependencies: {
      ...Object.fromEntries(peers.map(([name, range]) => [name, /[\d.]+/.exec(range)![0]])),
      ...sdkAt("1.30.1"),
    },
  },
  newest: {
    dependencies: { ...Object.fromEntries(peers), ...sdkAt(manifest.devDependencies[SDK[0]!]) },
    // No SDK that runs on Node 20 declares the newest API.
    overrides: sdkAt({ "@opentelemetry/api": "$@opentelemetry/api" }),
  },
};

/** The version of a package at each place where it is installed. */
function copiesOf(name: string, folder: string): Record<string, string> {
  const { packages } = JSON.parse(readFileSync(join(folder, "package-lock.json"), "utf8"));
  const places = Object.keys(packages).filter((place) => place.endsWith(`node_modules/${name}`));
  // The MCP packages ask for their own zod and API, and hand neither to the host.
  const shared = places.filter((place) => !place.startsWith("node_modules/@modelcontextprotocol/"));
  return Object.fromEntries(shared.map((place) => [place, packages[place].version]));
}

describe.runIf(process.env.TEST_PACKAGE === "1")("the packed package", { timeout: 600_000 }, () => {
  test.each(Object.entries(HOSTS))("uses the host's copy of the %s peers", async (_, host) => {
    const folder = scratch();
    // What `npm test` says about this project must not reach the installs.
    const inHost = execa({ cwd: folder, env: { npm_config_local_prefix: undefined } });
    const flags = ["--engine-strict", "--strict-peer-deps", "--prefer-offline", "--no-audit", "--no-fund"];
    writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, type: "module", ...host }));
    await inHost`npm install ${flags} @types/node@${manifest.devDependencies["@types/node"]}`;
    const copies = () => peers.map(([name]) => copiesOf(name, folder));
    const before = copies();

    await inHost`npm pack --ignore-scripts ${ROOT}`;
    await inHost`npm install ${flags} ./asplanned-${manifest.version}.tgz`;
    expect(copies()).toEqual(before);
    expect(before.map(Object.keys)).toEqual(peers.map(([name]) => [`node_modules/${name}`]));

    for (const file of ["program.ts", "telemetry.ts"])
      cpSync(join(ROOT, "test/host", file), join(folder, file));
    const compilerOptions = { strict: true, module: "nodenext", types: ["node"], skipLibCheck: true };
    writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
    await inHost`${join(ROOT, "node_modules/.bin/tsc")}`;
    await expectProgramToWork(folder, "program.js", "store.db");
  });
});
