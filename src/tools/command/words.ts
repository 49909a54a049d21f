import { NothingHappenedError } from "../../util/errors.js";
import { excerpt, textOf, type Json } from "../../util/json.js";
import {
  fillText,
  lacksArgument,
  placeholdersIn,
  valueOf,
  type Placeholders,
  type Values,
} from "../template.js";
import type { Words } from "./config.js";

const SHELL = /^(?:(?:ba|da|z|k|fi|a|c|tc)?sh|pwsh|powershell|cmd)$/;
/** Programs whose first operand is code, or another program. */
const RUNNER =
  /^(?:node|deno|bun|npx|python[\d.]*|perl|ruby|php|g?awk|sed|env|sudo|doas|nohup|nice|timeout|xargs|time|setsid)$/;
/** Programs that join all their operands into one line for a shell. */
const JOINER = /^(?:ssh|cmd|watch)$/;
const CODE_OPTION = /^(?:-[a-z]*c|-Command|-e|--eval)$/;
/** `--name={name}` stands alone, so it can be left out without moving the words after it. */
const ATTACHED_OPTION = /^--?[\w-]+=/;

function programOf(word: string): string {
  return word.replace(/^.*[\\/]|\.exe$/g, "");
}

/** Not an option, a user's name after one, a length of time or a variable. */
function isOperand(program: string, word: string, previous = ""): boolean {
  if (CODE_OPTION.test(previous) || word.startsWith("--eval=")) return true;
  if (/^(?:sudo|doas) (?:-u|-g|--user|--group)$/.test(`${program} ${previous}`)) return false;
  return !/^(?:-|\d+\w?$|\w+=)/.test(word);
}

/** The words that a shell or an interpreter would run, rather than be given. */
function codeIn(words: string[]): string[] {
  const [first, ...rest] = words;
  if (first === undefined) return [];
  const program = programOf(first);
  if (JOINER.test(program)) return rest;
  // A shell's script may come late in the list, as in `docker exec web sh -c`.
  const scripts = words.filter(
    (_, index) =>
      CODE_OPTION.test(words[index - 1] ?? "") &&
      words.slice(0, index).some((word) => SHELL.test(programOf(word))),
  );
  if (!SHELL.test(program) && !RUNNER.test(program)) return scripts;
  const operand = rest.findIndex((word, index) => isOperand(program, word, rest[index - 1]));
  return operand < 0 ? scripts : [...scripts, rest[operand]!, ...codeIn(rest.slice(operand))];
}

/** Refuses a command in which a value could become the program, an option's name or code. */
export function checkWords(words: Words, placeholders: Placeholders): void {
  const all = words.flatMap((word) => (typeof word === "string" ? word : word.add));
  placeholders.check(all);
  if (typeof words[0] !== "string" || placeholdersIn(words[0]).length > 0) {
    throw placeholders.fault("the first word is the program, and no argument may choose it");
  }
  const isFree = (word: string): boolean =>
    placeholdersIn(word).some((name) => !placeholders.isConfined(name));
  const code = codeIn(all).find(isFree);
  if (code !== undefined) {
    throw placeholders.fault(
      `${excerpt(code)} would run a value as code. Pass it as a later word, in env or on stdin, ` +
        "or limit it with an enum or a ^pattern$",
    );
  }
  const option = all.find((word) => /^-[^=]*\{/.test(word) && isFree(word.split("=")[0]!));
  if (option !== undefined) {
    throw placeholders.fault(
      `${excerpt(option)} lets a value name an option; put the value after = or on its own`,
    );
  }
  for (const word of words) {
    if (typeof word !== "string") placeholders.check(`{${word.when}}`);
    else if (!ATTACHED_OPTION.test(word)) {
      const name = placeholdersIn(word).find((candidate) => placeholders.isOptional(candidate));
      if (name === undefined) continue;
      throw placeholders.fault(
        `{${name}} may be absent. Require it, give it a default, or write { when: ${name}, add: [...] }`,
      );
    }
  }
}

/** A word with a list in it becomes one word for each element. */
function expand(word: string, values: Values): string[] {
  if (ATTACHED_OPTION.test(word) && lacksArgument(word, values)) return [];
  const list = placeholdersIn(word).find((name) => Array.isArray(valueOf(name, values)));
  if (list === undefined) return [fillText(word, values)];
  return (valueOf(list, values) as Json[]).map((element) =>
    fillText(word, values, (value, name) => textOf(name === list ? element : value)),
  );
}

/** The program and its arguments for one call. */
export function fillWords(words: Words, values: Values): string[] {
  const chosen = words.flatMap((word) => {
    if (typeof word === "string") return word;
    return (valueOf(word.when, values) ?? false) === false ? [] : word.add;
  });
  const endOfOptions = chosen.includes("--") ? chosen.indexOf("--") : chosen.length;
  return chosen.flatMap((word, index) => {
    const filled = expand(word, values);
    const option = filled.find((text) => text.startsWith("-"));
    if (option !== undefined && !word.startsWith("-") && index < endOfOptions) {
      throw new NothingHappenedError(
        `${excerpt(option)} for ${word} would be read as an option. ` +
          'The tool can take such a value after "--", or as --name={value}',
      );
    }
    // After an empty list, an option would take the next word as its value.
    const previous = chosen[index - 1] ?? "";
    if (filled.length === 0 && !word.startsWith("-") && /^--?\w[\w-]*$/.test(previous)) {
      throw new NothingHappenedError(`${word} is an empty list, which leaves ${previous} without a value`);
    }
    return filled;
  });
}
