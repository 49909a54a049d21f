#!/usr/bin/env node
import { Cli } from "./cli.js";
import { reserveStandardOutput } from "./output.js";

reserveStandardOutput();
await new Cli(process.argv.slice(2)).run();
