/** How the server begins a problem that has a place in the document. */
const PLACE = /^\s*line (\d+):/gm;

function goToLine(text: HTMLTextAreaElement, line: number): void {
  const lines = text.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((length, each) => length + each.length + 1, 0);
  text.focus({ preventScroll: true });
  // A caret and not a selection, which the next key would delete.
  const caret = start + Math.max(lines[line - 1]?.search(/\S/) ?? 0, 0);
  text.setSelectionRange(caret, caret);
  const top = (line - 1) * parseFloat(getComputedStyle(text).lineHeight);
  text.scrollTo(0, top - text.clientHeight / 2);
}

/** A mistyped key is also reported as missing, on an earlier line. The line that was changed is the one to mend. */
function likeliestCause({ value, defaultValue }: HTMLTextAreaElement, faulty: readonly number[]): number {
  const [lines, original] = [value.split("\n"), new Set(defaultValue.split("\n"))];
  return faulty.find((line) => !original.has(lines[line - 1] ?? "")) ?? faulty[0]!;
}

function lineButton(text: HTMLTextAreaElement, line: number): HTMLButtonElement {
  const button = Object.assign(document.createElement("button"), {
    type: "button",
    textContent: `Go to line ${line}`,
  });
  button.addEventListener("click", () => {
    goToLine(text, line);
    text.scrollIntoView({ block: "nearest" });
  });
  return button;
}

/** Numbers the lines of the plan's text, and goes to those that a refusal names. */
export function handleEditor(): void {
  const text = document.querySelector<HTMLTextAreaElement>(".editor textarea");
  if (!text) return;
  const gutter = document.querySelector(".editor .gutter")!;
  const alert = text.form!.querySelector("[role=alert]")!;
  let faulty: number[] = [];
  let count = 0;

  const draw = (): void => {
    const pieces: (string | Node)[] = [""];
    for (let line = 1; line <= count; line++) {
      if (faulty.includes(line))
        pieces.push(Object.assign(document.createElement("mark"), { textContent: String(line) }), "\n");
      else pieces.push(`${pieces.pop() as string}${line}\n`);
    }
    gutter.replaceChildren(...pieces);
    gutter.scrollTop = text.scrollTop;
  };
  const setFaulty = (lines: number[]): void => {
    faulty = lines;
    document.getElementById("faulty-lines")!.replaceChildren(...lines.map((line) => lineButton(text, line)));
    draw();
  };
  const recount = (): void => {
    const { length } = text.value.split("\n");
    if (length === count) return;
    count = length;
    // The lines have moved, so the marks would point at others.
    setFaulty([]);
  };
  text.addEventListener("input", recount);
  text.addEventListener("scroll", () => (gutter.scrollTop = text.scrollTop));
  new MutationObserver(() => {
    setFaulty([...new Set(Array.from(alert.textContent.matchAll(PLACE), ([, line]) => Number(line)))]);
    if (faulty.length === 0) return;
    goToLine(text, likeliestCause(text, faulty));
    alert.scrollIntoView({ block: "nearest" });
  }).observe(alert, { childList: true });
  recount();
}
