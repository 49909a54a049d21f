// Other clients expand variables in their configurations. In a copied entry, one would reach the server as text.

/** `${NAME}`, `${env:NAME}`, `${input:name}`, `${NAME:-default}`, `${{ secrets.NAME }}` and `{env:NAME}`. */
const BRACED = /(?:\$\{\{? *(?:(?:env|input|config|secrets)[:.])?|\{env:)([a-z_][\w.-]*)[^{}]*\}/i;
/** These two count only as a word of their own, since a password or an escaped address may hold `$` and `%`. */
const BARE = /(?<=^|[\s=:/@])\$(?:env:)?([A-Z_][A-Z\d_]+)\b/;
const WINDOWS = /(?<=^|[\s=:/@])%([A-Za-z_]\w{2,})%/;
/** No POSIX shell reads these as they are meant. */
const EDITOR = /\$\{(?:env|input):([a-z_][\w-]*)\}/i;

const SHELL = /^(?:ba|da|z|k|fi|a|c|tc)?sh$/;
const INTERPRETER = /^(?:pwsh|powershell|node|bun|python[\d.]*|perl|ruby|php)$/;
const CODE_OPTION = /^(?:-[a-z]*c|-Command|-[epr]|--eval)$/i;
/** An option, or the value of `-o` or `-ExecutionPolicy`. */
const OPTION = /^(?:-|pipefail$|errexit$|nounset$|bypass$)/i;

function programOf(word: string): string {
  return word.replace(/^.*[\\/]|\.exe$/g, "");
}

/** The name of the first variable in `text`. */
export function variableIn(text: string, forms = [BRACED, BARE, WINDOWS]): string | undefined {
  return forms.map((form) => form.exec(text)?.[1]).find(Boolean);
}

/** The same for a program's argument. `before` is the words up to it, and `env` names the program's own variables. */
export function variableInArgument(word: string, before: string[], env: string[]): string | undefined {
  const programs = before.map(programOf);
  const runner = before.findLastIndex((each) => !OPTION.test(each));
  const isCode = runner >= 0 && before.slice(runner + 1).some((each) => CODE_OPTION.test(each));
  if (isCode && INTERPRETER.test(programs[runner]!)) return undefined;
  if ((isCode && SHELL.test(programs[runner]!)) || programs[0] === "ssh") return variableIn(word, [EDITOR]);
  if (programs[0] === "cmd") return variableIn(word, [BRACED, BARE]);
  const variable = variableIn(word);
  // mcp-remote fills its headers from its own environment.
  const isExpanded = before.at(-1) === "--header" && before.some((each) => each.includes("mcp-remote"));
  return isExpanded && env.some((name) => name === variable && word.includes(`\${${name}}`))
    ? undefined
    : variable;
}
