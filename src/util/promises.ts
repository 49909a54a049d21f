import pTimeout from "p-timeout";

/** Whether the promise resolves or rejects in time. Its value and its error are ignored. */
export function settlesWithin(promise: Promise<unknown>, milliseconds: number): Promise<boolean> {
  const settled = Promise.allSettled([promise]).then(() => true);
  return pTimeout(settled, { milliseconds, fallback: () => false });
}

/** Like `Promise.all`, but it rejects only after every promise has settled, so that no work is left running. */
export async function allFinished<T>(promises: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

/** Returns a function that starts each piece of work only after the previous one has settled. */
export function oneAtATime(): <T>(work: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const done = last.then(work);
    last = done.catch(() => {});
    return done;
  };
}
