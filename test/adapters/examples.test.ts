import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

test.each(["live-agent", "openai-agents", "vercel-ai"])(
  "examples/%s asks for the plan and for the freight order, and completes",
  (name) => {
    const output = execFileSync(process.execPath, [`examples/${name}/run.mjs`], {
      encoding: "utf8",
      stdio: "pipe",
    });
    expect(output.match(/signs with a throwaway key/g)).toHaveLength(2);
    expect(output).toMatch(/halted:\n {2}payments_refund: .*240/);
    expect(output).toContain("The plan is completed, after 30 calls that cannot be undone.");
  },
);
