const KEY = "asplanned-token";

/** Moves the sign-in link's token out of the address bar, into storage that only this host and port can read. */
export function keepToken(): void {
  const address = new URL(location.href);
  const token = address.searchParams.get("token");
  if (token === null) return;
  localStorage.setItem(KEY, token);
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

export function authorization(): string {
  return `Bearer ${localStorage.getItem(KEY) ?? ""}`;
}
