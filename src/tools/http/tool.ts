import { unstored } from "../../plan/unstored-text.js";
import type { Json, JsonObject } from "../../util/json.js";
import type { AnyTool, ToolContext } from "../define-tool.js";
import { OmittedOutput } from "../omitted-output.js";
import { onlyReads } from "../output.js";
import { declaredInput, pinnedSettings, toolExpression, toolFacts } from "../source-support.js";
import { Placeholders, usesResult, type Values } from "../template.js";
import type { SourceContext } from "../tool-source.js";
import type { HttpToolConfig, RequestConfig } from "./config.js";
import { Pager } from "./paging.js";
import { buildRequest, checkRequest, isSafeMethod } from "./request.js";
import { send, type HttpResponse } from "./send.js";
import type { ReplyTests } from "./success.js";

function resultOf(
  { status, headers, body }: HttpResponse,
  output: RequestConfig["output"],
  isRead: boolean,
): unknown {
  if (output !== undefined && output !== "response") return body.result(output, isRead);
  const isJson = /[/+]json\b/i.test(headers.get("content-type") ?? "");
  const value = body.result(isJson || body.bytes === 0 ? "json" : undefined, isRead);
  const location = headers.get("location");
  if (output !== "response") return value;
  const read = value instanceof OmittedOutput ? unstored("unreadable body") : value;
  return { status, body: read, ...(location !== null && { location }) };
}

function testsOf(name: string, request: RequestConfig | undefined): ReplyTests {
  const testOf = (key: keyof ReplyTests): ReplyTests[typeof key] => {
    const source = request?.[key];
    return typeof source === "string" ? toolExpression(name, key, source, "result") : source;
  };
  return { success: testOf("success"), refusal: testOf("refusal") };
}

function pinnedRequest(request: RequestConfig): RequestConfig {
  return { ...request, headers: pinnedSettings(request.headers), query: pinnedSettings(request.query) };
}

export function httpTool(config: HttpToolConfig, source: SourceContext): AnyTool {
  const { name, http, undo } = config;
  const { input, described } = declaredInput(config);
  const placeholders = new Placeholders(name, described);
  checkRequest(http, placeholders);
  if (undo) checkRequest(undo, new Placeholders(name, described, true));
  if (undo?.paging || (http.paging && !onlyReads(config) && !isSafeMethod(http.method))) {
    throw placeholders.fault("paging repeats the request, so it needs GET or a reversible tool");
  }

  const [callTests, undoTests] = [testsOf(name, http), testsOf(name, undo)];
  // A 303 follows a write that worked, unless the operator knows better.
  const names303 = Object.values(config.statuses ?? {}).some((list) => list?.includes(303));
  const pager = http.paging && new Pager(http.paging);

  async function perform(request: RequestConfig, values: Values, context: ToolContext): Promise<unknown> {
    const built = buildRequest(request, values, context, source);
    const options = {
      isRead: !context.isWrite,
      okStatus: [...(request.okStatus ?? []), ...(context.isWrite && !names303 ? [303] : [])],
      tests: request === http ? callTests : undoTests,
      signal: context.signal,
    };
    if (!request.paging) return resultOf(await send(built, options), request.output, options.isRead);
    // With the same idempotency key on every page, a service would return the first page each time.
    built.headers.delete(request.idempotencyHeader || "Idempotency-Key");
    return pager!.fetchAll(built, options, context.idempotencyKey);
  }

  return {
    ...toolFacts(name, config, { ...pinnedRequest(http), undo: undo && pinnedRequest(undo) }),
    input,
    async execute(args: JsonObject, context) {
      // Build the undo first, so that a call is not made if its undo could not be sent.
      if (undo && !usesResult(undo as Json)) buildRequest(undo, { args }, context, source);
      return perform(http, { args }, context);
    },
    undo: undo && ((call, context) => perform(undo, call, context)),
  };
}
