import { inspect } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { maskMessage } from "../../dist/policy/mask-message.js";
import { maskFields } from "../../dist/policy/mask.js";
import { call, checker, planOf, ready, runs, step } from "../support/toolkit.js";

const PHONE = "+49 30 1234";
const fields = new Set(["phone"]);
const policy = [{ id: "hide", effect: "mask", fields: ["phone"] }];
const inResult = (text) => maskFields(text, fields);
const inError = (text, args = {}) => maskMessage(text, fields, args);

/** In a row, «…» is hidden where it stands, and ‹…› gets quotation marks too. */
function expectMasked(mask, row) {
  const shown = row.replace(/«[^»]*»/g, "[masked]").replace(/‹[^›]*›/g, '"[masked]"');
  expect(mask(row.replace(/[«»‹›]/g, ""))).toBe(shown);
  expect(mask(shown)).toBe(shown);
}

describe("text in a result", () => {
  test.each([
    '1,"{""phone"":""«555»"",""a"":1}",""',
    "{&quot;phone&quot;:&quot;«555»&quot;}",
    "/c?d=%7B%22phone%22+%3A+%22«%2B44+555»%22%2C+%22a%22%3A+1%7D",
    "{&#x27;phone&#x27;: &#039;«555»&apos;, &#x22;phone&#x22;: &#34;«555»&#34;}",
    "/c?filter=%7B%22phone%22%3A%22«555»%22%7D&a=1",
    '{"id":9007199254740993,  "price":1.10,\n\t"Phone" : "«+49 30»" }\n',
    '{"phone":‹4930›,"a":1}\n{"phone":‹null›}\n{"phone":‹-1.5e3›}',
    '{\n  "phone": ‹{"home": ["1", "]}"]}›,\n  "a": 1\n}',
    '{"phone":\n  ‹4930›,\n  "a": 1\n}',
    'A = {"phone": "«+49»"}\nprint("the rest")\n',
    `{'phone': '«it\\'s»', 'a': None, 'phone': "«o'clock»", 'phone': b'«1»'}`,
    `{"phone": ‹Decimal('1,2')›, "a": 1}`,
    String.raw`{"\u0070hone":"«a\" b\\»","a":1}`,
    String.raw`{"body":"{\"phone\":\"«1\\\" 2»\",\"a\":1}","b":2}`,
    String.raw`{"body":"{\u0022phone\u0022:\u0022«12»\u0022}"}`,
    String.raw`{"body":"{'phone': '«it\\'s»', 'a': 1}"}`,
    'It has "phone": ‹4930› and no more.',
    '{"phone": «"+49 30»',
    '{"phone": «{"a": [1, 2}, "b": 3}»',
    '{"phone":«"12\n{"phone":"34"}»',
    '{"phones":"1","my phone":"2","a":"phone"}',
    "phone: none is on file",
  ])("%s", (row) => expectMasked(inResult, row));

  test("masking JSON as text gives what masking its value gives, however often it is escaped", () => {
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.string({ unit: fc.constantFrom(..."a1 \"'\\\n{}[]:,".split("")) }),
        fc.integer(),
        fc.constant(null),
        fc.array(tie("value"), { maxLength: 3 }),
        fc.dictionary(fc.constantFrom("phone", "PHONE", "a"), tie("value")),
      ),
    }));
    const written = (data, indent, depth) =>
      JSON.stringify(depth === 0 ? data : { body: written(data, indent, depth - 1) }, null, indent);
    fc.assert(
      fc.property(value, fc.nat(2), fc.nat(3), (data, indent, depth) => {
        expect(inResult(written(data, indent, depth))).toBe(written(inResult(data), indent, depth));
      }),
      runs(2000),
    );
  });
});

describe("an error", () => {
  test.each([
    "bad phone=«+49 30 1234» was refused",
    "id=1 phone=«ask at the desk» status=2",
    "phone: «12 rue Cler, Paris»\nnext line",
    "phone:\n  «- 12\n  - 34»\nname: A",
    "GET https://a.example/x?phone=«%2B4930»&id=2 failed",
    "GET /x?id=2&user[phone]=«4930» failed",
    '<a><x:Phone kind="home">«<n>1</n>»</x:Phone><phone/><b>2</b></a>',
    "Key (phone)=(«(030) 1234») already exists.",
    "Key (org, lower(phone))=(«1, 1234») already exists.",
    "Failing row contains («1, 1234, null»).",
    "Duplicate entry '«1234»' for key 'users.phone'",
    `User(phone='«1234»', id=2) where "phone" = '«O''Brien»' failed`,
    "Key (id)=(7) has a telephone: none, and no phone",
  ])("%s", (row) => expectMasked(inError, row));

  test.each([
    PHONE,
    4930_1234,
    [PHONE, { a: PHONE }],
    new Set([PHONE]),
    Object.assign(Object.create(null), { a: PHONE }),
    `it's "${PHONE}"`,
    `${PHONE}\n`.repeat(20),
  ])("as util.inspect shows %j", (phone) => {
    for (const holder of [{ phone, id: "kept" }, new Map(Object.entries({ phone, id: "kept" }))]) {
      expect(inError(inspect(holder))).not.toContain("1234");
      expect(inError(inspect(holder))).toContain("kept");
    }
  });

  test.each([
    [{ to: { phone: PHONE } }, `cannot dial «${PHONE}» at /dial/«%2B49%2030%201234»`],
    [{ body: JSON.stringify({ phone: PHONE }) }, `cannot dial «${PHONE}»`],
    [{ phone: 'a "b" c' }, String.raw`cannot dial "«A \"b\" c»"`],
    [{ phone: 110 }, "cannot dial «110» in 1100 ms"],
    [{ phone: "mask" }, "cannot dial «mask»"],
  ])("that repeats %j", (args, row) => expectMasked((text) => inError(text, args), row));

  test("is masked before it is cut, stored or shown, as progress is", async () => {
    const execute = ({ phone }, { progress }) => {
      progress({ progress: 1, message: `dialling ${phone}` });
      throw new Error(`phone=555-0100\n${"x".repeat(3976)} ${phone}`);
    };
    const plan = planOf(step("a", "pay", { args: { phone: PHONE } }));
    const { attach, orchestrator, id } = await ready(plan, { policy, tools: { pay: { execute } } });
    const updates = [];
    const onProgress = ({ message }) => updates.push(message);
    const { message } = await (await attach()).call("pay", { phone: PHONE }, { onProgress });
    const outcomes = [];
    for await (const event of orchestrator.events(id))
      if (JSON.stringify(event).includes("xxxx")) outcomes.push(event);
    expect(updates).toEqual(["dialling [masked]"]);
    expect(outcomes).not.toEqual([]);
    expect(JSON.stringify([message, outcomes])).not.toMatch(/0100|x \+49/);
  });
});

test.each([
  '"',
  "\\",
  " ",
  '"phone":',
  '"phone":[',
  '"phone":1,',
  "phone=",
  "<phone ",
  "<phone>",
  "Key (",
  "\\u005c",
])("a long run of %j leaves the value masked", (unit) => {
  const noise = unit.repeat(2e5 / unit.length);
  expect(inError(`${noise} ${PHONE} ${noise}`, { phone: PHONE })).not.toContain(PHONE);
});

describe("a stand-in is not written", async () => {
  const { verdicts } = await checker(
    { pay: { sensitive: { pin: ["PIN"] } } },
    { policy, secrets: { PIN: "test-pin" } },
  );
  const planFor = (tool) => planOf({ id: "a", tool, envelope: { value: { any: true } } });

  test.each([
    'A = {"phone": "[masked]"}',
    "[MASKED]",
    [{ "a [Masked] key": 1 }],
    "[secret PIN]",
    { url: "https://a.example/?key=[SECRET OTHER]" },
  ])("%j", async (value) => {
    expect(await verdicts(planFor("pay"), [call("pay", { value })])).toEqual(["invalid"]);
    expect(await verdicts(planFor("read"), [call("read", { value })])).toEqual(["a"]);
  });

  test("except as the whole of the argument that takes that secret", async () => {
    const plan = planOf({ id: "a", tool: "pay", envelope: { pin: { from: "secrets.PIN" } } });
    expect(await verdicts(plan, [call("pay", { pin: "[secret PIN]" })])).toEqual(["a"]);
    expect(await verdicts(plan, [call("pay", { pin: "is [secret PIN]" })])).toEqual(["invalid"]);
  });
});

test("JSON in a key is masked, and keys stay apart", () => {
  expect(maskFields({ '{"phone":"1"}': "a", '{"phone":"2"}': "b", c: 1 }, fields)).toEqual({
    '{"phone":"[masked]"} 1': "a",
    '{"phone":"[masked]"} 2': "b",
    c: 1,
  });
});

describe("a check on what a result only stands for", () => {
  const gives = {
    a: { phone: "1" },
    b: { phone: "2" },
    text: '{"phone":"1","state":"paid"}',
    zero: 0n,
    nine: 9n,
    hundred: 100n,
    url: "at prod-db-password",
  };
  async function outcomeOf(when) {
    const plan = planOf([step("r", "read"), step("a", "pay", { when })]);
    const { run, made } = await ready(plan, {
      policy,
      secrets: { DB: "prod-db-password" },
      tools: { read: { execute: () => gives } },
    });
    return [(await run()).status, made("pay").length];
  }

  test.each([
    "steps.r.a == steps.r.b",
    "steps.r.a in [steps.r.b]",
    "steps.r.a['pho' + 'ne'] != '1'",
    "steps.r.a['pho' + 'ne'] > '1'",
    "!steps.r.text.contains('1')",
    "steps.r.text.substring(0, 14) != ''",
    "steps.r.zero != 0",
    "steps.r.nine >= steps.r.hundred",
    "!steps.r.url.contains('prod')",
    "steps.r.url.split(' ')[1] != ''",
    "!(steps.r.zero in [0, 1])",
  ])("halts: %s", async (when) => expect(await outcomeOf(when)).toEqual(["halted", 0]));

  test.each([
    "steps.r.text.contains('paid')",
    "steps.r.text != ''",
    "steps.r.text != null",
    "steps.r.zero != 1",
    "steps.r.url.contains('at')",
    "steps.r.nine > steps.r.zero",
  ])("holds whatever that is: %s", async (when) => expect(await outcomeOf(when)).toEqual(["completed", 1]));
});

test("escaped XML in an error is masked", () =>
  expectMasked(inError, "400: &lt;phone&gt;«555»&lt;/phone&gt;"));

test("bytes that hold a masked value are stored as masked text, and others as they are", async () => {
  const gives = { card: Buffer.from(JSON.stringify({ phone: PHONE })), other: Buffer.from([1]) };
  const { attach } = await ready(planOf(step("a")), { policy, tools: { read: { execute: () => gives } } });
  expect((await (await attach()).call("read")).result).toEqual({
    card: '{"phone":"[masked]"}',
    other: { type: "Buffer", data: [1] },
  });
});

test.each([
  [{ includes: [{ phone: PHONE }] }, []],
  [{ in: [{ phone: PHONE }] }, { name: "x" }],
])("a halt does not quote a masked field of %j", async (to, sent) => {
  const plan = planOf({ id: "a", tool: "send", envelope: { to } });
  const { attach, orchestrator, id } = await ready(plan, { policy });
  expect((await (await attach()).call("send", { to: sent })).status).toBe("halted");
  expect(JSON.stringify(await orchestrator.log(id))).not.toContain(PHONE);
});

test.each(["GET /c?phone[eq]=«555»&a=1", "GET /c?filter%5Bphone%5D%5Beq%5D=«555»&a=1"])(
  "%s is masked",
  (text) => expectMasked(inError, text),
);

test("bytes in a thrown object are not printed", async () => {
  const execute = () => Promise.reject({ body: Buffer.from(JSON.stringify({ phone: PHONE })) });
  const { run } = await ready(planOf(step("a")), { policy, tools: { pay: { execute } } });
  expect((await run()).failures[0].error).toContain("body: [bytes]");
});

test("a `where` that names a masked field is hidden from a model and from the log", async () => {
  const plan = planOf({
    id: "a",
    tool: "send",
    envelope: { phone: { any: true } },
    where: `args.phone == '${PHONE}'`,
  });
  const { attach, orchestrator, id } = await ready(plan, { policy });
  expect((await (await attach()).call("send", { phone: "1" })).status).toBe("halted");
  const told = [await orchestrator.document(id, { masked: true }), await orchestrator.log(id)];
  expect(JSON.stringify(told)).not.toContain(PHONE);
});

test("the fields of an Error in a result are masked as its message is", async () => {
  const error = Object.assign(new Error("duplicate"), { detail: `Key (phone)=(${PHONE}) already exists.` });
  const { attach } = await ready(planOf([]), { policy, tools: { read: { execute: () => [error] } } });
  expect((await (await attach()).call("read")).result[0].detail).toBe(
    "Key (phone)=([masked]) already exists.",
  );
});

test("an undo's error does not repeat the masked value that it was given", async () => {
  const edit = {
    execute: () => ({ phone: PHONE }),
    undo: ({ result }) => Promise.reject(new Error(`Duplicate entry '${result.phone}'`)),
  };
  const { run, orchestrator, id } = await ready(planOf([step("first"), step("a", "edit")]), {
    policy,
    tools: { edit },
  });
  await run();
  await orchestrator.undo(id);
  expect(JSON.stringify(await orchestrator.log(id))).toContain("Duplicate entry '[masked]'");
});

test("colour codes do not hide a key from a mask", async () => {
  const execute = () => Promise.reject(new Error(`\u001b[31mphone\u001b[0m=${PHONE}`));
  const { run } = await ready(planOf(step("a")), { policy, tools: { pay: { execute } } });
  expect((await run()).failures[0].error).toBe("phone=[masked]");
});

test.each(["rejected: phone.number=«555 0123»", "phone: «[home] 555 0123»"])(
  "%s is masked in an error",
  (text) => expectMasked(inError, text),
);

test("an argument that an error quotes as SQL does is masked", async () => {
  const execute = () => Promise.reject(new Error("VALUES ('O''Neil')"));
  const { run } = await ready(planOf({ id: "a", tool: "pay", args: { phone: "O'Neil" } }), {
    policy,
    tools: { pay: { execute } },
  });
  expect((await run()).failures[0].error).toBe("VALUES ('[masked]')");
});
