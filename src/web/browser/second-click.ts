// A click that loads a new page may be followed by another on the same spot. No button that acts may be there.

const KEY = "asplanned-click";
/** How far a hand strays between two clicks, in pixels. */
const SLACK = 12;

interface Click {
  x: number;
  y: number;
  label: string;
}

/** Call it for the click whose form has gone through. */
export function rememberClick({ clientX: x, clientY: y }: MouseEvent, label: string): void {
  sessionStorage.setItem(KEY, JSON.stringify({ x, y, label } satisfies Click));
}

function buttonAt({ x, y }: Click): HTMLElement | undefined {
  return [...document.querySelectorAll<HTMLElement>("button[type=submit]")].find((button) => {
    const { left, right, top, bottom, width } = button.getBoundingClientRect();
    return width > 0 && x > left - SLACK && x < right + SLACK && y > top - SLACK && y < bottom + SLACK;
  });
}

/** Puts a receipt where the last page was clicked, if a button would be there. */
export function clearLastClick(): void {
  const click = JSON.parse(sessionStorage.getItem(KEY) ?? "null") as Click | null;
  sessionStorage.removeItem(KEY);
  const button = click && buttonAt(click);
  if (!button) return;
  const receipt = document.createElement("p");
  receipt.className = "receipt good";
  receipt.textContent = `“${click.label}” went through.`;
  receipt.style.minHeight = `${button.offsetHeight + 2 * SLACK}px`;
  button.before(receipt);
  // In a bar at the foot of the screen, only what comes after the button moves it.
  if (buttonAt(click)) button.after(receipt);
}
