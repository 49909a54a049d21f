type Field = HTMLInputElement | HTMLTextAreaElement;

/** The changes to one revision of a plan. A field's name means another bound in the next revision. */
interface Draft {
  digest: string;
  values: Record<string, string | boolean>;
  /** The same changes, for a person to read. */
  words: string;
  isSent: boolean;
}

const isBox = (field: Field): field is HTMLInputElement & { type: "checkbox" } => field.type === "checkbox";
const valueOf = (field: Field): string | boolean => (isBox(field) ? field.checked : field.value);
const isChanged = (field: Field): boolean =>
  valueOf(field) !== (isBox(field) ? field.defaultChecked : field.defaultValue);

function wordsOf(field: Field): string {
  if (field instanceof HTMLTextAreaElement) return field.value;
  return `# ${field.dataset.words}: ${isBox(field) ? "removed" : field.value}`;
}

/** Whether the browser kept it. Its storage may be full, or switched off. */
function store(key: string, text: string | undefined): boolean {
  try {
    if (text === undefined) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, text);
    return true;
  } catch {
    return false;
  }
}

/** Shows a note, whose button discards what is stored under the key. */
function offerDiscard(id: string, key: string, then?: () => void): HTMLElement {
  const note = document.getElementById(id)!;
  note.hidden = false;
  note.querySelector("button")!.addEventListener("click", () => {
    store(key, undefined);
    note.hidden = true;
    then?.();
  });
  return note;
}

const storedDraft = (key: string): Draft | null =>
  JSON.parse(sessionStorage.getItem(key) ?? "null") as Draft | null;

function restore(form: HTMLFormElement, fields: readonly Field[], key: string): void {
  const draft = storedDraft(key);
  if (!draft) return;
  for (const field of fields) {
    const value = draft.values[field.name];
    if (value !== undefined) Object.assign(field, isBox(field) ? { checked: value } : { value });
  }
  offerDiscard("restored", key, () => {
    form.reset();
    for (const field of fields) field.dispatchEvent(new Event("input"));
  });
}

/** Shows the changes to another revision than this one. Applying them would undo whatever somebody else has changed since. */
function setAside(key: string, digest: string | undefined): void {
  const [draft, outdatedKey] = [storedDraft(key), `${key} outdated`];
  if (draft && draft.digest !== digest) {
    const earlier = sessionStorage.getItem(outdatedKey);
    store(key, undefined);
    if (!draft.isSent) store(outdatedKey, [draft.words, earlier].filter(Boolean).join("\n\n"));
  }
  const outdated = sessionStorage.getItem(outdatedKey);
  if (outdated !== null) offerDiscard("outdated", outdatedKey).querySelector("textarea")!.value = outdated;
}

/** Keeps the changes in the form of an edit for as long as the tab is open, or until the plan has them. */
export function keepDraft(): void {
  if (!document.getElementById("outdated")) return;
  const form = document.querySelector(".editor")?.closest("form");
  const key = `draft ${location.pathname}`;
  const digest = form?.querySelector<HTMLInputElement>("[name=digest]")!.value;
  setAside(key, digest);
  if (!form || digest === undefined) return;
  const fields = [...form.querySelectorAll<Field>("input:not([type=hidden]), textarea")];
  let isAtRisk = false;

  const save = (isSent: boolean): void => {
    const changed = fields.filter(isChanged);
    const values = Object.fromEntries(changed.map((field) => [field.name, valueOf(field)]));
    const draft: Draft = { digest, values, words: changed.map(wordsOf).join("\n"), isSent };
    isAtRisk = !store(key, changed.length > 0 ? JSON.stringify(draft) : undefined) && !isSent;
  };
  restore(form, fields, key);
  form.addEventListener("input", () => save(false));
  form.addEventListener("submit", () => save(true));
  const alert = form.querySelector("[role=alert]")!;
  new MutationObserver(() => alert.textContent !== "" && save(false)).observe(alert, { childList: true });
  addEventListener("beforeunload", (event) => isAtRisk && event.preventDefault());
}
