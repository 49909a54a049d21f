import { InputError, shortened, userName, visibleText, type KeyInfo, type Keyring } from "../../internal.js";
import type { Context, DefineCommand } from "../context.js";
import { lines, table } from "../layout.js";
import { askHidden, isInteractive } from "../prompts.js";
import { terminalJson } from "../terminal-text.js";

/** A passphrase is never an option's value, which other users of the machine could see. */
async function newPassphrase(variable: string): Promise<string> {
  const given = process.env[variable];
  if (given) return given;
  if (!isInteractive())
    throw new InputError(`There is no terminal to ask for the passphrase at. Put it in ${variable}.`);
  const typed = await askHidden("New passphrase:");
  if (typed === "") throw new InputError("The passphrase is empty, so nothing was changed.");
  if (typed !== (await askHidden("The same again:")))
    throw new InputError("The two passphrases differ, so nothing was changed.");
  return typed;
}

function existingKey(keyring: Keyring): KeyInfo {
  const key = keyring.info();
  if (key) return key;
  throw new InputError(`There is no key in ${keyring.home}. \`asplanned keys create\` makes one.`);
}

function describeKey({ file, isProtected }: KeyInfo): string {
  return `${visibleText(file)}, ${isProtected ? "protected by a passphrase" : "with no passphrase"}`;
}

function replyWithKey(context: Context, lead: string, key: KeyInfo, name: string): Promise<void> {
  return context.reply({
    json: { name, ...key },
    text: lines(
      `${lead} ${describeKey(key)}.`,
      "To trust it, add this to `approvers` in the configuration:\n",
      `  { name: ${terminalJson(name)}, publicKey: "${key.publicKey}" }`,
    ),
  });
}

async function retire(context: Context, signer: string): Promise<void> {
  const retirement = await (await context.open()).retirement(signer);
  const { approver, open } = retirement;
  const rows = open.map(({ id, kind, status, title, keeps }) => [
    `${kind} ${id}`,
    status,
    shortened(title, 60),
    keeps.join(" "),
  ]);
  await context.reply({
    json: retirement,
    text: lines(
      "Nothing has changed yet. To retire the key, put this in place of its entry in `approvers`:\n",
      `  ${terminalJson(approver)}`,
      open.length > 0 &&
        "\nThese rest on it, and go on while `keeps` lists them. Take out any that should stop:\n",
      open.length > 0 && table(rows, ["ID", "STATUS", "TITLE", "IN KEEPS"]),
    ),
  });
}

export const keys: DefineCommand = (command, context) => {
  command.description("Make, show, protect or retire an approver's key");
  const nameOption = ["--name <name>", "the approver's name to print with the key", userName()] as const;
  command
    .command("create")
    .description("Make your key. An existing one is never replaced")
    .option("--passphrase", "protect it with a passphrase, typed or from ASPLANNED_PASSPHRASE")
    .option(...nameOption)
    .action(async ({ passphrase, name }: { passphrase?: true; name: string }) => {
      const keyring = await context.keyring();
      const existing = keyring.info();
      if (existing)
        throw new InputError(
          `There is already a key: ${describeKey(existing)}. \`asplanned keys show\` prints it, and \`asplanned keys passphrase\` protects it.`,
        );
      const secret = passphrase
        ? await newPassphrase("ASPLANNED_PASSPHRASE")
        : process.env.ASPLANNED_PASSPHRASE;
      await replyWithKey(context, "Made", keyring.create(secret), name);
    });
  command
    .command("show")
    .description("Print your public key, as `approvers` takes it")
    .option(...nameOption)
    .action(async ({ name }: { name: string }) =>
      replyWithKey(context, "Your key is", existingKey(await context.keyring()), name),
    );
  command
    .command("retire")
    .description(
      "Print the entry for `approvers` with which a key signs nothing new, and its old signatures verify",
    )
    .argument("<approver>", "a name in `approvers`, or a public key")
    .action((signer: string) => retire(context, signer));
  command
    .command("passphrase")
    .description("Set or change your key's passphrase, typed or from ASPLANNED_NEW_PASSPHRASE")
    .option("--remove", "leave the key with no passphrase")
    .action(async ({ remove }: { remove?: true }) => {
      const keyring = await context.keyring();
      existingKey(keyring);
      const current = (await context.passphrase(keyring)) ?? process.env.ASPLANNED_PASSPHRASE;
      const next = remove ? undefined : await newPassphrase("ASPLANNED_NEW_PASSPHRASE");
      const key = keyring.protect(current, next);
      await context.reply({ json: key, text: `Your key is ${describeKey(key)}.` });
    });
};
