/** Opens the list that a form of filters asks for. The content policy lets no form submit itself. */
export function handleFilters(): void {
  const form = document.querySelector<HTMLFormElement>("[data-filters]");
  if (!form) return;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    // Every other form is a decision, which the document posts.
    event.stopPropagation();
    const address = new URL(form.action);
    for (const [name, value] of new FormData(form))
      if (typeof value === "string" && value.trim() !== "") address.searchParams.set(name, value.trim());
    location.assign(address);
  });
}
