import { InputError, type Problem } from "../util/errors.js";

export function unusableFile(file: string, problems: Problem[]): InputError {
  return new InputError(
    `${file} cannot be used`,
    problems.map((problem) => ({ file, ...problem })),
  );
}
