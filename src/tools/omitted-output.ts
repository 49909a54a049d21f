/** The result of a write whose output cannot be used. No expression may take it for what the service said. */
export class OmittedOutput {
  constructor(readonly outputOmitted: string) {}
}
