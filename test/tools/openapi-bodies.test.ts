import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeShape } from "../../dist/plan/result-shape.js";
import { errorOf, folder, load, serve } from "./support.js";

/** Imports one operation. `send` gives the request that a call makes. */
async function operation(definition, settings = {}, method = "post") {
  const { url, requests } = await serve();
  const document = join(folder(), "api.json");
  const components = { schemas: { Id: { type: "string" } } };
  const paths = { "/x": { [method]: { operationId: "op", ...definition } } };
  writeFileSync(document, JSON.stringify({ openapi: "3.0.3", paths, components }));
  const { call, tools } = await load({
    openapi: { api: { document, baseUrl: url, operations: { op: settings } } },
  });
  return { tool: tools.api_op, send: (args) => call("api_op", args).then(() => requests.at(-1)) };
}
const bodyIn = (types, media = { schema: { type: "object" } }) => ({
  requestBody: { content: Object.fromEntries(types.map((type) => [type, media])) },
});
const patches = ["apply-patch+yaml", "json-patch+json", "merge-patch+json", "strategic-merge-patch+json"].map(
  (type) => `application/${type}`,
);

test.each([
  [["*/*"], undefined, "application/json"],
  [["*/*"], "application/yaml", "application/yaml"],
  [["application/vnd.old+json", "application/json"], undefined, "application/json"],
  [patches, undefined, patches[3]],
  [patches.slice(0, 3), undefined, patches[2]],
  [patches, patches[0], patches[0]],
])("of %j, with the choice %s, it sends %s", async (types, contentType, sent) => {
  const { send } = await operation(bodyIn(types), { contentType });
  expect(await send({ body: { a: 1 } })).toMatchObject({
    headers: { "content-type": sent },
    body: '{"a":1}',
  });
});

test("a JSON Patch is a list, and a media type that is not offered is refused", async () => {
  const { send } = await operation(bodyIn(patches), { contentType: patches[1] });
  expect((await send({ body: [{ op: "remove", path: "/a" }] })).body).toBe('[{"op":"remove","path":"/a"}]');
  expect(await errorOf(operation(bodyIn(patches), { contentType: "text/csv" }))).toMatch(/not text\/csv/);
});

test.each([
  { oneOf: [{ type: "string" }, { type: "integer" }] },
  { type: "string", anyOf: [{ type: "string" }] },
  { allOf: [{ $ref: "#/components/schemas/Id" }] },
  { type: "string", enum: ["a"] },
])("nullable beside %j takes null, and no more", async (schema) => {
  const properties = { value: { ...schema, nullable: true } };
  const { send } = await operation(bodyIn(["application/json"], { schema: { type: "object", properties } }));
  expect((await send({ value: null })).body).toBe('{"value":null}');
  expect((await send({ value: "a" })).body).toBe('{"value":"a"}');
  expect(await errorOf(send({ value: true }))).toMatch(/invalid arguments/);
});

const list = { type: "array" };
const deep = { style: "deepObject", explode: true };
const FORM = bodyIn(["application/x-www-form-urlencoded"], {
  schema: { type: "object", properties: { deep: list, plain: list, joined: list, free: {} } },
  encoding: { deep, joined: { style: "form", explode: false } },
});

test.each([
  [{ deep: ["a", "b"] }, "deep[]=a&deep[]=b"],
  [
    { deep: [{ id: 1, rates: ["x", "y"] }, { rates: [] }] },
    "deep[0][id]=1&deep[0][rates][]=x&deep[0][rates][]=y&deep[1][rates]=",
  ],
  [{ deep: [], plain: [] }, "deep=&plain="],
  [{ plain: ["a", "b"], joined: ["a", "b"] }, "plain=a&plain=b&joined=a,b"],
  [{ free: { a: [1] } }, 'free={"a":[1]}'],
])("a form writes %j as %s", async (args, body) => {
  expect(decodeURIComponent((await (await operation(FORM)).send(args)).body)).toBe(body);
});

test.each([{ joined: ["a,b"] }, { plain: [null] }, { deep: [{ "a][b": 1 }] }])(
  "a form cannot hold %j",
  async (args) => {
    expect(await errorOf((await operation(FORM)).send(args))).toMatch(
      /^NothingHappenedError: .*another value/,
    );
  },
);

test("a form's object in a style that cannot be written is refused at once", async () => {
  const media = {
    schema: { type: "object", properties: { address: { type: "object" } } },
    encoding: { address: { style: "form" } },
  };
  expect(await errorOf(operation(bodyIn(["application/x-www-form-urlencoded"], media)))).toMatch(
    /address is an object/,
  );
});

test("a query has brackets too, and a write's empty list does not pass for no filter", async () => {
  const parameters = [
    { name: "deep", in: "query", schema: list, ...deep },
    { name: "id", in: "query", schema: list },
  ];
  const { send } = await operation({ parameters }, {}, "delete");
  expect(decodeURIComponent((await send({ deep: [1], id: [2, 3] })).url)).toBe("/x?deep[]=1&id=2&id=3");
  expect(await errorOf(send({ id: [] }))).toMatch(/^NothingHappenedError: id is an empty list/);
});

test("a paged operation's result has the shape of its list", async () => {
  const data = {
    type: "array",
    items: { type: "object", properties: { id: { $ref: "#/components/schemas/Id" } } },
  };
  const responses = {
    200: { content: { "application/json": { schema: { type: "object", properties: { data } } } } },
  };
  const { tool } = await operation({ responses }, { paging: { items: "data" } }, "get");
  expect(describeShape(tool.output)).toBe("[{id: string}]");
});

test("a parameter keeps its name against one that is renamed to it, which says what it is", async () => {
  const parameters = ["user.id", "user_id"].map((name) => ({
    name,
    in: "query",
    schema: { type: "string" },
  }));
  const { send, tool } = await operation({ parameters });
  expect((await send({ user_id: "7" })).url).toBe("/x?user_id=7");
  expect(JSON.stringify(tool.input)).toContain("Sent as user.id.");
});

test.each([{ allOf: [list] }, { anyOf: [list, { type: "string" }] }, { items: {} }])(
  "%j is a list on the wire too",
  async (schema) => {
    const { send } = await operation({ parameters: [{ name: "ids", in: "query", explode: false, schema }] });
    expect((await send({ ids: [1, 2] })).url).toBe("/x?ids=1%2C2");
    const inHeader = operation({ parameters: [{ name: "X-Ids", in: "header", required: true, schema }] });
    expect(await errorOf(inHeader)).toMatch(/cannot be sent/);
  },
);

test("each shapeless element of a form's list is sent as JSON", async () => {
  const schema = { type: "object", properties: { to: { type: "array", items: { type: "object" } } } };
  const { send } = await operation(bodyIn(["application/x-www-form-urlencoded"], { schema }));
  expect(decodeURIComponent((await send({ to: [{ a: 1 }, { a: 2 }] })).body)).toBe('to={"a":1}&to={"a":2}');
});
