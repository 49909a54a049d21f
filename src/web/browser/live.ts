const SHORTEST_PAUSE_MS = 1000;

interface Update {
  /** Changes when the page as a whole is out of date. */
  version: string;
  /** Markup, by the id of the element that it fills. */
  regions: Record<string, string>;
  waiting: string;
}

const shown = new Map<string, string>();

function fill(id: string, markup: string): void {
  const region = document.getElementById(id);
  if (!region || shown.get(id) === markup) return;
  shown.set(id, markup);
  const focused = region.querySelector(":focus")?.id;
  const unfolded = Array.from(region.querySelectorAll("details"), ({ open }) => open);
  region.innerHTML = markup;
  for (const [index, details] of region.querySelectorAll("details").entries())
    details.open ||= unfolded[index] === true;
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function apply({ version, regions, waiting }: Update): void {
  document.getElementById("waiting")!.textContent = waiting;
  document.title = document.title.replace(/^(\(\S+\) )?/, waiting && `(${waiting}) `);
  const stale = document.getElementById("stale");
  const isCurrent = version === document.body.dataset.version;
  for (const note of document.querySelectorAll<HTMLElement>("[data-when-stale]")) note.hidden = isCurrent;
  if (isCurrent) {
    for (const [id, markup] of Object.entries(regions)) fill(id, markup);
  } else if (stale) {
    // A review that someone may be reading is never replaced. A notice says that it is out of date.
    stale.hidden = false;
  } else if (!document.querySelector("dialog[open], form[aria-busy=true]")) location.reload();
}

async function refresh(address: string): Promise<void> {
  const response = await fetch(address).catch(() => undefined);
  document.getElementById("offline")!.hidden = response?.ok === true;
  if (response?.ok) apply((await response.json()) as Update);
}

/** Keeps the page current. A large run takes longer to read, so it is asked for less often. */
export function stayLive(): void {
  const address = document.body.dataset.live;
  if (!address) return;
  const tick = async (): Promise<void> => {
    const start = performance.now();
    try {
      await refresh(address);
    } finally {
      const pause = Math.max(SHORTEST_PAUSE_MS, 5 * (performance.now() - start));
      setTimeout(() => void tick(), document.hidden ? 10 * pause : pause);
    }
  };
  setTimeout(() => void tick(), SHORTEST_PAUSE_MS);
}
