import { inject } from "vitest";
import { runs as allRuns } from "../support/toolkit.js";

/** Options for a law's property. `npm test` tries the first tenth of the cases, and `npm run test:slow` all. */
export const runs = (count) => allRuns(inject("isSlow") ? count : Math.ceil(count / 10));
