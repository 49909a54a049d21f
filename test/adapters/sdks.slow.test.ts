import { tool as openAiTool } from "@openai/agents-core";
import { tool as aiTool } from "ai";
import { fromAiSdk, fromOpenAiAgents } from "asplanned";
import { planTools } from "asplanned/openai-agents";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { approve, open, scratch } from "../support/shop.js";
import { failing, perItem, planOf, toolkit } from "../support/toolkit.js";
import { script, SDKS } from "./sdks.js";

const stepOf = (id, tool = "pay") => ({ id, tool, args: { id } });
const pay = (id) => ["pay", { id }];
const propose = (steps, rest?) => [["propose_plan", { plan: planOf(steps, rest) }]];
const RUN = [["run_plan"]];

/** Each run has an orchestrator of its own, as in another process. */
async function chat(play, { changes, more = [] } = {}) {
  const kit = toolkit(changes);
  const config = { tools: [...kit.tools, ...more], store: join(scratch(), "store.db") };
  const person = await open(config);
  let saved;
  async function start(turns, options) {
    const [orchestrator, model] = [await open(config), script(...turns)];
    const result = await play(orchestrator, model, options);
    const waiting = await result.planned.waiting();
    await orchestrator.close();
    saved = result.saved;
    return { stops: result.stops, saved, waiting, heard: model.heard };
  }
  const resume = (turns = [], options = {}) => start(turns, { saved, ...options });
  const signs = async () => approve(person, (await person.list({ waiting: true }))[0].id);
  async function signed(...plan) {
    expect((await start([propose(...plan)])).heard).toEqual([]);
    return signs();
  }
  return { ...kit, person, start, resume, signs, signed };
}

describe.each(Object.entries(SDKS))("in %s", (_, play) => {
  test("a plan stops the run, and the SDK's approval grants nothing", async () => {
    const { start, resume, person, trace } = await chat(play);
    const { stops, waiting } = await start([propose([stepOf("a")])]);
    expect([stops, waiting.request.type]).toEqual([1, "plan"]);
    expect(await resume([[pay("a")]])).toMatchObject({ stops: 1, waiting });
    await resume();
    expect([trace(), await person.list()]).toMatchObject(["", [{ id: waiting.planId, status: "pending" }]]);
  });

  test("a turn with calls off the plan is held whole, under one request, and a second resume repeats nothing", async () => {
    const { start, signed, signs, made } = await chat(play);
    await signed([stepOf("a")]);
    const { stops, waiting, saved } = await start([[pay("a"), pay("y"), pay("z")]]);
    expect([stops, waiting.request.divergences.length, made("pay")]).toEqual([3, 2, []]);
    await signs();
    await start([], { saved });
    await start([], { saved });
    expect(made("pay").map(({ id }) => id)).toEqual(["a", "y", "z"]);
  });

  test("the SDK's rejection drops the call and leaves the decision alone", async () => {
    const { start, resume, signed, signs, trace } = await chat(play);
    await signed([stepOf("a")]);
    const { waiting } = await start([[pay("z")]]);
    expect(await resume([], { approves: false })).toMatchObject({ stops: 0, waiting });
    await start([[pay("z")]]);
    await signs();
    await resume([], { approves: false });
    expect(trace()).toBe("");
  });

  test("a plan's rejection reaches the model", async () => {
    const { start, resume, person } = await chat(play);
    const { waiting } = await start([propose([stepOf("a")])]);
    await person.reject(waiting.planId, { reason: "not today" });
    expect(await resume()).toMatchObject({ stops: 0, heard: [expect.stringContaining("not today")] });
  });

  test("run_plan stops before its first write for what a read shows", async () => {
    const { start, resume, signed, signs, trace } = await chat(play);
    const envelope = { id: { from: "steps.look.n", max: 5 } };
    await signed([
      { id: "look", tool: "read", args: { gives: { n: 9 } } },
      { id: "a", tool: "pay", envelope },
    ]);
    expect(await start([RUN])).toMatchObject({ stops: 1, heard: [] });
    expect(trace()).toBe("look");
    await signs();
    await resume([RUN]);
    expect(trace()).toBe("look a:9");
  });

  test("added steps stop the run, and are added once", async () => {
    const { start, resume, signed, signs, trace } = await chat(play);
    await signed([stepOf("a")]);
    expect(await start([[pay("a")], [["request_amendment", { steps: [stepOf("b")] }]]])).toMatchObject({
      stops: 1,
    });
    await signs();
    expect((await resume([[pay("b")]])).heard[0]).toContain("Steps left: b");
    expect(trace()).toBe("a:a b:b");
  });

  test("an amendment stops the run with its reason", async () => {
    const { start, resume, signed, signs, made } = await chat(play);
    await signed([stepOf("a")]);
    const calls = ["a", "z"].map((id) => ({ tool: "pay", args: { id } }));
    const { stops, waiting } = await start([[["request_amendment", { reason: "one more", calls }]]]);
    expect([stops, waiting.request.divergences, made("pay")]).toMatchObject([1, [{ note: "one more" }], []]);
    await signs();
    await resume([[pay("a"), pay("z")]]);
    expect(made("pay")).toEqual([{ id: "a" }, { id: "z" }]);
  });

  test("a write that fails stops the run at the wait that the agent is told of", async () => {
    const { start, signed } = await chat(play, { changes: { pay: failing() } });
    await signed([stepOf("a")]);
    const { stops, heard } = await start([[pay("a")], [["plan_status", { waitSeconds: 50 }]]]);
    expect([stops, heard]).toEqual([1, [expect.stringContaining("plan_status with waitSeconds")]]);
  });

  test("onRequest waits in place of a stop", async () => {
    const { start, signs, made } = await chat(play);
    const { stops } = await start([propose([stepOf("a")]), [pay("a"), pay("z")]], {
      task: { onRequest: signs },
    });
    expect([stops, made("pay").length]).toEqual([0, 2]);
  });

  test("no planning function uses a hidden tool", async () => {
    const { start, signed, trace } = await chat(play);
    await signed([stepOf("a"), stepOf("b", "send"), stepOf("c")]);
    const amend = ["request_amendment", { reason: "why not", calls: [{ tool: "send", args: { id: "b" } }] }];
    const { heard } = await start([RUN, [amend]], { hide: ["send"] });
    expect(heard).toEqual(Array(2).fill(expect.stringContaining("may not use")));
    expect(trace()).toBe("a:a");
  });

  test("a tool gets the run's context under the plan's, from run_plan too, with an id for each call", async () => {
    const seen = [];
    const input = z.object({ id: z.string() });
    const tool =
      play === SDKS["OpenAI Agents"]
        ? openAiTool({
            name: "note",
            description: "",
            parameters: input,
            execute: (_args, { context }, { toolCall }) => seen.push([context, toolCall.callId]),
          })
        : {
            note: aiTool({
              inputSchema: input,
              execute: (_args, given) => seen.push([given.experimental_context, given.toolCallId]),
            }),
          };
    const { start, signs } = await chat(play, { more: [tool] });
    const options = {
      context: { user: "kim", region: "us" },
      task: { context: { region: "eu" }, onRequest: signs },
    };
    await start(
      [propose(["a", "b", "c"].map((id) => stepOf(id, "note"))), [["note", { id: "a" }]], RUN],
      options,
    );
    expect(seen.map(([context]) => context)).toEqual(Array(3).fill({ user: "kim", region: "eu" }));
    expect(new Set(seen.map(([, id]) => id)).size).toBe(3);
  });
});

describe("needsApproval sets off no clean-up", () => {
  const CLEAN_UP = { finally: [stepOf("tidy", "send")] };
  const runContext = { isToolApproved: () => undefined };
  async function asks(job, [name, args]) {
    const { tools } = await planTools(job.person, { conversation: "chat" });
    await tools.find((each) => each.name === name).needsApproval(runContext, args, "call");
  }

  test("by ending the last plan for a new one", async () => {
    const job = await chat(SDKS["OpenAI Agents"]);
    await job.signed([stepOf("a")], CLEAN_UP);
    await job.start([[pay("a")]]);
    await asks(job, propose([stepOf("b")])[0]);
    expect(job.trace()).toBe("a:a");
  });

  test("by a read that ends a group", async () => {
    const job = await chat(SDKS["OpenAI Agents"]);
    const group = {
      id: "group",
      forEach: "[1]",
      steps: [perItem("a"), perItem("look", "read")],
      finally: [perItem("tidy", "send")],
    };
    await job.signed([group, stepOf("b")]);
    await job.start([[["pay", { name: "a", id: 1 }]]]);
    await asks(job, pay("b"));
    expect(job.trace()).toBe("a:1");
    await job.start([[pay("b")]]);
    expect(job.trace()).toBe("a:1 look:1 tidy:1 b:b");
  });
});

describe("the AI SDK", () => {
  const play = SDKS["the AI SDK"];

  test("run_plan makes no call if it cannot see which tools are active", async () => {
    const { start, signed, trace } = await chat(play);
    await signed([stepOf("a")]);
    expect((await start([RUN], { isBare: true })).heard[0]).toContain("make the calls yourself");
    expect(trace()).toBe("");
  });

  test("the model sees a result through the tool's toModelOutput", async () => {
    const look = aiTool({
      inputSchema: z.object({}),
      execute: () => ({ day: new Date(0), card: "4111" }),
      toModelOutput: ({ output }) => ({ type: "text", value: `in ${output.day.getUTCFullYear()}` }),
    });
    const { start } = await chat(play, {
      more: [fromAiSdk(look, { name: "look", reversibility: "reversible" })],
    });
    expect((await start([[["look"]]])).heard).toEqual(["in 1970"]);
  });
});

describe("OpenAI Agents", () => {
  const play = SDKS["OpenAI Agents"];
  const look = (rest) =>
    fromOpenAiAgents(
      openAiTool({ name: "look", description: "", parameters: z.object({}), execute: () => "seen", ...rest }),
      { reversibility: "reversible" },
    );

  test("a resume needs no approval of the SDK's, and stops again until a person has decided", async () => {
    const { start, resume, signed, signs, made } = await chat(play);
    await signed([stepOf("a")]);
    await start([[pay("z")]]);
    expect(await resume([], { approves: null })).toMatchObject({ stops: 1, heard: [] });
    await signs();
    expect(await resume([], { approves: null })).toMatchObject({ stops: 0 });
    expect(made("pay")).toEqual([{ id: "z" }]);
  });

  test("run_plan leaves a tool to the SDK if the application has put a guardrail on it", async () => {
    const { start, signed, trace } = await chat(play);
    await signed([stepOf("a"), stepOf("b", "send")]);
    const inputGuardrails = [{ name: "never", run: async () => ({ behavior: { type: "throwException" } }) }];
    const change = (tool) => (tool.name === "send" ? { ...tool, inputGuardrails } : tool);
    expect((await start([RUN], { change })).heard[0]).toContain(
      "send is next, and you must call it yourself",
    );
    expect(trace()).toBe("a:a");
  });

  test("a tool that is not enabled is hidden", async () => {
    const { start } = await chat(play, {
      more: [look({ isEnabled: ({ runContext }) => runContext.context.isAdmin })],
    });
    const { heard } = await start([propose([{ id: "a", tool: "look", args: {} }])], {
      context: { isAdmin: false },
    });
    expect(heard[0]).toContain("may not use look");
    expect((await start([[["look"]]], { context: { isAdmin: true } })).heard).toEqual(["seen"]);
  });

  test("a tool's tripwire ends the run", async () => {
    const run = vi.fn(async () => ({ behavior: { type: "throwException" } }));
    const { start } = await chat(play, { more: [look({ outputGuardrails: [{ name: "leak", run }] })] });
    await expect(start([[["look"]]])).rejects.toThrow("guardrail leak");
    expect(run).toHaveBeenCalledOnce();
  });

  test("an image arrives as one", async () => {
    const image = { type: "image", image: "data:image/png;base64,AAAA" };
    const { start } = await chat(play, { more: [look({ execute: () => image })] });
    expect((await start([[["look"]]])).heard[0]).toContain('"type":"input_image"');
  });
});
