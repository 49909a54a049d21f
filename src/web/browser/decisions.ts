import { clearLastClick, rememberClick } from "./second-click.js";
import { authorization } from "./token.js";

/** Counts the time for which this page has been in view. A tab in the background is not being read. */
function startReadingClock(): () => number {
  let total = 0;
  let since = document.hidden ? undefined : performance.now();
  const read = (): number => total + (since === undefined ? 0 : performance.now() - since);
  document.addEventListener("visibilitychange", () => {
    total = read();
    since = document.hidden ? undefined : performance.now();
  });
  return () => Math.round(read());
}

/** Resolves to what went wrong, or to nothing once the browser is on its way to the next page. */
async function send(address: string, fields: object): Promise<string | undefined> {
  try {
    const response = await fetch(address, {
      method: "POST",
      headers: { "content-type": "application/json", authorization: authorization() },
      body: JSON.stringify(fields),
    });
    const { next, error } = (await response.json()) as { next?: string; error?: string };
    if (next === undefined) return error;
    location.assign(next);
    return undefined;
  } catch {
    return "The inbox did not answer, so this may not have been recorded. Check that asplanned serve is running, then reload.";
  }
}

/** `click` is the one that submitted the form, unless a key did. */
async function submit(
  { target, submitter }: SubmitEvent,
  click: MouseEvent | undefined,
  readMs: number,
): Promise<void> {
  const form = target as HTMLFormElement;
  if (form.ariaBusy === "true") return;
  const alert = form.querySelector("[role=alert]")!;
  form.ariaBusy = "true";
  alert.textContent = "";
  // A field named "action" would hide the form's own property.
  const address = form.getAttribute("action")!;
  const problem = await send(address, { ...Object.fromEntries(new FormData(form, submitter)), readMs });
  if (problem === undefined) return click && rememberClick(click, submitter!.textContent.trim());
  form.ariaBusy = "false";
  alert.textContent = problem;
  alert.scrollIntoView({ block: "nearest" });
}

export function handleDecisions(): void {
  const readMs = startReadingClock();
  let click: MouseEvent | undefined;
  clearLastClick();
  document.addEventListener("submit", (event) => {
    event.preventDefault();
    void submit(event, click, readMs());
  });
  document.addEventListener("click", (event) => {
    const button = (event.target as Element).closest("button");
    if (!button) return;
    click = event.detail > 0 ? event : undefined;
    // The second click of a double click must not submit the page that the first click loaded.
    if (event.detail > 1 && button.type === "submit") event.preventDefault();
    const { opens, closes } = button.dataset;
    if (opens) (document.getElementById(opens) as HTMLDialogElement).showModal();
    if (closes !== undefined) button.closest("dialog")!.close();
  });
  // A page that the Back button restores is as it was left: busy, and out of date.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}
