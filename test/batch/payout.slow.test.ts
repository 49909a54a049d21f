import { expect, test } from "vitest";
import { Project } from "../support/command.js";
import { bank, PAYOUT } from "./bank.js";

test("5,000 rows take one approval, one run and one resolve, and the corrected rows are paid once", async () => {
  const closed = [7, 1200, 1201, 3333, 5000];
  let [seen, throttled] = [0, 0];
  const { paid, requests, tool } = await bank(({ ref }, response, book) => {
    if (++seen % 1500 === 0) response.writeHead(429, { "retry-after": "1" }).end(String(++throttled));
    else if (ref === "002500") {
      book();
      response.destroy();
    } else return false;
    return true;
  });
  const rows = Array.from({ length: 5000 }, (_, index) => {
    const row = index + 1;
    return `${String(row).padStart(6, "0")},${closed.includes(row) ? "closed" : `DE${row}`},${row / 100}`;
  });
  const project = new Project({
    "asplanned.config.json": { tools: [tool] },
    "pay.json": PAYOUT,
    "rows.csv": `Payout for March\nref,account,amount\n${rows.join("\n")}\n`,
  });
  const command = (...words) => project.runProcess(words);
  async function approveAndRun(file) {
    const { id, digest } = (await command("plan", "--file", "pay.json", "--param", `rows=@${file}`, "--json"))
      .json;
    await command("approve", id, "--digest", digest);
    return { id, ...(await command("run", id, "--continue-on-error")) };
  }

  const { id, code, stdout, stderr } = await approveAndRun("rows.csv");
  expect([code, stderr, paid.length]).toEqual([3, "", 4995]);
  expect(throttled).toBeGreaterThan(0);
  expect(requests).toHaveLength(5000 + throttled);
  expect(stdout).toContain(`asplanned resolve ${id} --done --row 2500`);
  expect(stdout.split("\n").length).toBeLessThan(60);

  const { digest } = (await command("show", id, "--json")).json.request;
  const resolved = await command("resolve", id, "--done", "--row", "2500", "--digest", digest, "--json");
  expect(resolved.json).toMatchObject({ status: "failed", standing: "over", calls: { irreversible: 4995 } });
  expect(resolved.json.failures.map(({ row }) => row)).toEqual(closed);

  const [header, ...lines] = (await command("results", id)).stdout.trimEnd().split("\n");
  expect([header, lines.length]).toEqual(["row,line,ref,account,amount,status,result,error", 5000]);
  const refused = lines.filter((line) => line.includes(",refused,"));
  expect(refused[0]).toMatch(/^7,9,'000007,closed,0.07,refused,,POST .* 422: the account is closed$/);
  project.write(
    "again.csv",
    [header, ...refused.map((line) => line.replace(",closed,", ",DE1,"))].join("\n"),
  );
  expect((await approveAndRun("again.csv")).code).toBe(0);
  expect(paid.map(({ ref }) => String(ref)).sort()).toEqual(rows.map((row) => row.slice(0, 6)));
});
