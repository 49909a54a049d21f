import { Hono, type Context, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { InputError, LIMITS, RefusedError, visibleText, type Orchestrator } from "../internal.js";
import { sameSiteOnly, strictHeaders } from "./access.js";
import { actionsOf, fieldsOf } from "./actions.js";
import { loadAssets } from "./assets.js";
import { html } from "./html.js";
import { dashboardPage } from "./pages/dashboard.js";
import { editPage, editUpdate } from "./pages/edit.js";
import { listQueryOf } from "./pages/filters.js";
import { documentOf, problemPage, type Page, type Update } from "./pages/layout.js";
import { listContent, listPage, LISTS, waitingCount } from "./pages/lists.js";
import type { Setback } from "./pages/progress.js";
import { resultsPage, resultsQueryOf, resultsUpdate } from "./pages/results.js";
import { reviewUpdate } from "./pages/review-update.js";
import { reviewPage } from "./pages/review.js";
import { reviewPath } from "./pages/words.js";

const TITLES: Record<number, string> = {
  401: "Sign in",
  403: "Refused",
  404: "Not found",
  500: "Something failed",
};

function statusOf(error: Error): ContentfulStatusCode {
  if (error instanceof HTTPException) return error.status;
  return error instanceof InputError ? 400 : error instanceof RefusedError ? 409 : 500;
}

function answerError(error: Error, context: Context): Response {
  const status = statusOf(error);
  const lines = error.message.split("\n").map((line) => visibleText(line));
  if (context.req.method === "POST") return context.json({ error: lines.join("\n") }, status);
  const page = problemPage(TITLES[status] ?? "This cannot be shown", error.message);
  return context.html(documentOf(page, status === 401 || status === 403 ? undefined : ""), status);
}

const sizeLimit = bodyLimit({
  maxSize: 2 * LIMITS.documentBytes,
  onError() {
    throw new HTTPException(413, { message: `A plan may be ${LIMITS.documentBytes >> 20} MB at most.` });
  },
});

export function createApp(orchestrator: Orchestrator, signedInOnly: MiddlewareHandler): Hono {
  const runProblems = new Map<string, Setback>();
  const show = async (context: Context, page: Promise<Page>): Promise<Response> =>
    context.html(documentOf(await page, await waitingCount(orchestrator)));
  const update = async (context: Context, { version, regions }: Update): Promise<Response> => {
    const markup = Object.entries(regions).map(([id, content]) => [id, html`${content}`.toString()] as const);
    const waiting = await waitingCount(orchestrator);
    return context.json({ version, regions: Object.fromEntries(markup), waiting });
  };

  const app = new Hono().use(strictHeaders, sameSiteOnly).onError(answerError);
  app.notFound((context) =>
    answerError(new HTTPException(404, { message: "There is no such page." }), context),
  );
  for (const { name, type, text } of loadAssets())
    app.get(`/assets/${name}`, (context) =>
      context.body(text, 200, { "content-type": `${type}; charset=utf-8` }),
    );

  app.use(signedInOnly);
  for (const list of LISTS) {
    app.get(list.path, (context) =>
      show(context, listPage(orchestrator, list, listQueryOf(context.req.query()))),
    );
    app.get(`/live/${list.name}`, async (context) => {
      const content = await listContent(orchestrator, list, listQueryOf(context.req.query()));
      return update(context, { version: "", regions: { list: content } });
    });
  }
  app.get("/dashboard", (context) => show(context, dashboardPage(orchestrator, context.req.query("since"))));
  app.get("/review/:id", (context) => {
    const id = context.req.param("id");
    return show(context, reviewPage(orchestrator, id, context.req.query("view"), runProblems.get(id)));
  });
  app.get("/review/:id/edit", (context) => show(context, editPage(orchestrator, context.req.param("id"))));
  app.get("/live/review/:id/edit", async (context) =>
    update(context, await editUpdate(orchestrator, context.req.param("id"))),
  );
  app.get("/review/:id/results", (context) =>
    show(context, resultsPage(orchestrator, context.req.param("id"), resultsQueryOf(context.req.query()))),
  );
  app.get("/live/review/:id/results", async (context) =>
    update(context, await resultsUpdate(orchestrator, context.req.param("id"))),
  );
  app.get("/review/:id/results.csv", async (context) => {
    const [id, query] = [context.req.param("id"), resultsQueryOf(context.req.query())];
    const name = encodeURIComponent([id, query.step, query.status ?? "results"].filter(Boolean).join("-"));
    return context.body(await orchestrator.exportResults(id, query), 200, {
      "content-type": "text/csv; charset=utf-8",
      "content-disposition": `attachment; filename="${name}.csv"`,
    });
  });
  app.get("/live/review/:id", async (context) => {
    const id = context.req.param("id");
    return update(
      context,
      await reviewUpdate(orchestrator, id, context.req.query("digest"), runProblems.get(id)),
    );
  });
  for (const [verb, action] of Object.entries(actionsOf(orchestrator, runProblems))) {
    app.post(`/review/:id/${verb}`, sizeLimit, async (context) => {
      const id = context.req.param("id")!;
      await action(id, fieldsOf(await context.req.json().catch(() => undefined)));
      return context.json({ next: reviewPath(id) });
    });
  }
  return app;
}
