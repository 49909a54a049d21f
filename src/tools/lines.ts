/** Text that is stored as a list of lines. It is split last, since a secret or a masked value may span several. */
export class Lines {
  constructor(readonly text: string) {}

  toJSON(): string[] {
    return this.text.split(/\r?\n/).filter((line) => line !== "");
  }
}
