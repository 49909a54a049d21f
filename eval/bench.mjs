import { createOrchestrator, generateSigner } from "asplanned";

/** An orchestrator over one suite's tools. Their handlers record each call and give the result that is queued. */
export class Bench {
  received = [];
  results = [];
  #signer = generateSigner();
  #contracts;

  static async open(suite, home) {
    const bench = new Bench();
    const tools = suite.tools.map(({ name, description, inputSchema, reversibility }) => ({
      name,
      description,
      reversibility,
      input: inputSchema,
      execute(args) {
        bench.received.push({ tool: name, args });
        return bench.results.shift() ?? null;
      },
      ...(reversibility === "undoable" && { undo() {} }),
    }));
    const approvers = [{ name: "evaluation", publicKey: bench.#signer.publicKey }];
    bench.orchestrator = await createOrchestrator({ tools, approvers, home, store: ":memory:" });
    bench.#contracts = new Map((await bench.orchestrator.toolsFor()).map((tool) => [tool.name, tool]));
    return bench;
  }

  isRead(tool) {
    return this.#contracts.get(tool)?.reversibility === "reversible";
  }

  schemaOf(tool) {
    return this.#contracts.get(tool).input.jsonSchema;
  }

  /** The arguments with their defaults. Undefined if the tool's schema refuses them. */
  parse(tool, args) {
    return this.#contracts.get(tool)?.input.parse(args).args;
  }

  /** Submits a plan, signs it if it asks, and queues the results of its calls. */
  async approved(plan, calls) {
    const { id, status, digest } = await this.orchestrator.submit(plan);
    if (status === "pending") await this.orchestrator.approve(id, { digest, signer: this.#signer });
    this.received = [];
    this.results = calls.map(({ result }) => result);
    return { id, approvals: status === "pending" ? 1 : 0 };
  }
}
