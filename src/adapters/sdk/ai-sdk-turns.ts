import type { LanguageModelMiddleware } from "ai";

type Params = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0]["params"];
type Streamed = Awaited<ReturnType<NonNullable<LanguageModelMiddleware["wrapStream"]>>>["stream"];
type StreamPart = Streamed extends ReadableStream<infer Part> ? Part : never;
type CallPart = Extract<StreamPart, { type: "tool-call" }>;

/** One answer of the model: the tools that it was offered, and the calls that it made. */
export interface Turn {
  offered: string[];
  calls: CallPart[];
}

const isCall = (part: { type: string }): part is CallPart =>
  part.type === "tool-call" && !(part as CallPart).providerExecuted;

/** The SDK tells a tool neither which others are active, nor which calls come with its own. A model's middleware sees both. */
export function watchTurns(onTurn: (turn: Turn) => void): LanguageModelMiddleware {
  const note = ({ tools = [] }: Params, calls: CallPart[]): void =>
    onTurn({ offered: tools.map(({ name }) => name), calls });
  return {
    specificationVersion: "v3",
    async wrapGenerate({ doGenerate, params }) {
      const result = await doGenerate();
      note(params, result.content.filter(isCall));
      return result;
    },
    async wrapStream({ doStream, params }) {
      const { stream, ...rest } = await doStream();
      const calls: CallPart[] = [];
      // The SDK asks about a call as soon as it arrives, so the calls are held until all are known.
      const release = (controller: TransformStreamDefaultController<StreamPart>): void => {
        if (calls.length > 0) note(params, [...calls]);
        for (const call of calls.splice(0)) controller.enqueue(call);
      };
      const holding = new TransformStream<StreamPart, StreamPart>({
        transform(part, controller) {
          if (part.type === "finish") release(controller);
          if (isCall(part)) calls.push(part);
          else controller.enqueue(part);
        },
        flush: release,
      });
      return { ...rest, stream: stream.pipeThrough(holding) };
    },
  };
}
