import { count } from "../../internal.js";
import type { DefineCommand } from "../context.js";
import { lines } from "../layout.js";
import { abridged } from "../status.js";

const MOST_LISTED = 20;

export const restored: DefineCommand = (command, context) =>
  command
    .summary("Make a store safe to use after a restore")
    .description(
      "Run this once after the store has gone back in time. Every open plan expires and every scope is revoked, since they may have been used.",
    )
    .action(async () => {
      const { plans, scopes } = await (await context.open()).restored();
      const text = lines(
        `${count(plans.length, "open plan has", "open plans have")} expired. Look in the tools' own records for what each has done.`,
        ...abridged(plans, MOST_LISTED),
        `${count(scopes.length, "scope is", "scopes are")} revoked.`,
        ...abridged(scopes, MOST_LISTED),
        context.next("renew ID", "scope request FILE"),
      );
      await context.reply({ json: { plans, scopes }, text });
    });
