import type { Command } from "commander";
import type { Context } from "../context.js";
import { defineListing } from "../listing.js";

export function registerList(program: Command, context: Context): void {
  defineListing(program.command("list").description("List plans, newest first"), context, "plan");
}
