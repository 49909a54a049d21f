const MOVES: Record<string, number> = { j: 1, k: -1 };

/** Keyboard shortcuts for navigation. No key approves or rejects anything. */
export function handleKeys(): void {
  document.addEventListener("keydown", (event) => {
    const target = event.target as HTMLElement;
    if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, select, textarea, dialog"))
      return;
    const move = MOVES[event.key];
    if (move) {
      const stops = [...document.querySelectorAll<HTMLElement>("[data-stop]")];
      const current = stops.findIndex((stop) => stop.contains(target));
      stops[Math.max(current + move, 0)]?.focus();
    } else if (event.key === "/") {
      event.preventDefault();
      document.querySelector<HTMLElement>("input[type=search]")?.focus();
    } else if (event.key === "i") location.assign("/");
  });
}
