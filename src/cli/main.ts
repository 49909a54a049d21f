#!/usr/bin/env node
import { Cli } from "./cli.js";

const cli = new Cli(process.argv.slice(2));
process.on("exit", (code) => cli.onExit(code));
const uncaught = new Promise<never>((_, reject) => process.on("uncaughtException", reject));
// A tool may have left a timer or a socket open.
process.exit(await cli.run(uncaught));
