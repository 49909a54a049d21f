/** On a narrow screen the decision is a bar of buttons, which opens to show its fields and explanations. */
export function handleSheet(): void {
  const setOpen = (decision: Element, isOpen: boolean): void => {
    const toggle = decision.querySelector("[data-sheet]");
    if (toggle) toggle.ariaExpanded = String(isOpen);
  };
  document.addEventListener("click", ({ target }) => {
    const toggle = (target as Element).closest("[data-sheet]");
    if (toggle) setOpen(toggle.parentElement!, toggle.ariaExpanded !== "true");
  });
  // The browser can point at a required field only if it is in sight.
  document.addEventListener(
    "invalid",
    ({ target }) => {
      const decision = (target as Element).closest(".decision, dialog");
      if (decision) setOpen(decision, true);
    },
    { capture: true },
  );
}
