// Runs the one action of a scenario that kills its process.
import { scenariosOf } from "../scenarios/index.mjs";
import { asUser } from "../support/user.mjs";
import { loadRelease, writerOf } from "./release.mjs";

const { target, id, index } = JSON.parse(process.argv[2]);
const version = await loadRelease(target.checkout);
await asUser(writerOf(version, target, id), scenariosOf(target.database)[id].history[index]);
