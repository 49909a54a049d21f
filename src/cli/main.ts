#!/usr/bin/env node
import { flush, reserveStandardOutput } from "./output.js";
import { Program } from "./program.js";

reserveStandardOutput();
const program = new Program();
await program.run();
await flush();
// A tool may have left a timer or a socket open.
process.exit(program.context.exitCode);
