import type { Simulation } from "../simulate.js";
import { Driver } from "./driver.js";
import { generate } from "./generate.js";
import { toolsFor } from "./world.js";

export const SEVERAL_PLANS: Simulation = { generate, Driver, toolsFor };
