import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "yaml";
import { createOrchestrator, loadConfig } from "../../dist/index.js";
import { listen } from "./server.js";

const sections = readFileSync("docs/services.md", "utf8").split(/^## /m);

/** A fixture that sets up one section of the page as its reader would, but pointed at `makeService`'s server. */
export function documented(title, makeService) {
  const section = sections.find((text) => text.startsWith(`${title}\n`));
  const [configText, planText] = Array.from(section.matchAll(/```yaml\n(.*?)```/gs), ([, text]) => text);

  return async ({ task: _task }, use) => {
    const service = makeService();
    const wire = await listen(service.answer);
    const folder = mkdtempSync(join(tmpdir(), "asplanned-services-"));
    const file = join(folder, "asplanned.config.yaml");
    writeFileSync(file, configText.replaceAll(/https:\/\/[^/\s]+/g, wire.url));
    const config = await loadConfig(file);
    for (const { document, baseUrl } of Object.values(config.openapi ?? {})) {
      // Without it, the document's own server would be called.
      if (baseUrl !== wire.url) throw new Error(`The configuration for ${title} needs a baseUrl`);
      const text = readFileSync(`test/services/${title.toLowerCase()}.openapi.yaml`, "utf8");
      writeFileSync(join(folder, document), JSON.stringify(parse(text)));
    }
    const secrets = { [/secret: (\w+)/.exec(configText)[1]]: service.token };
    const orchestrator = await createOrchestrator({ ...config, store: ":memory:", secrets });

    /** Approves and runs the page's plan, which `change` may edit first. */
    async function run(change = (_plan) => {}, options = {}) {
      const plan = parse(planText);
      change(plan);
      const { id, digest } = await orchestrator.submit(plan);
      await orchestrator.approve(id, { digest });
      return orchestrator.run(id, options);
    }

    await use({ service, wire, orchestrator, run });
    await orchestrator.close();
    await wire.stop();
    rmSync(folder, { recursive: true });
  };
}

/** An outcome's status, and the account and error of each call that went wrong. */
export const verdictOf = ({ status, failures }) =>
  [status, ...(failures ?? []).map(({ account, error }) => `${account}: ${error}`)].join(", ");

export const range = (length) => Array.from({ length }, (_, index) => index);
