import { statSync } from "node:fs";
import { Annotation, END, Send, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import Database from "better-sqlite3";
import { expectEqual, freshPath, timed } from "./support.mjs";

/** LangGraph's SQLite saver. Its default does not sync each step. */
export function saver(isFull) {
  const file = freshPath();
  const database = new Database(file);
  database.pragma("journal_mode = WAL");
  if (isFull) database.pragma("synchronous = FULL");
  const close = () => {
    database.close();
    return statSync(file).size;
  };
  return { checkpointer: new SqliteSaver(database), close };
}

const State = Annotation.Root({ done: Annotation({ reducer: (sum, more) => sum + more, default: () => 0 }) });

/** Milliseconds a step, for `count` no-op steps taken `width` at a time. */
export async function langGraphStep(count, width, isFull, measure = timed) {
  const { checkpointer, close } = saver(isFull);
  const graph = new StateGraph(State).addNode("pay", async () => ({ done: 1 }));
  if (width === 1)
    graph.addEdge(START, "pay").addConditionalEdges("pay", ({ done }) => (done < count ? "pay" : END));
  else {
    const fanOut = ({ done }) =>
      done < count ? Array.from({ length: Math.min(width, count - done) }, () => new Send("pay", {})) : END;
    graph
      .addNode("join", () => ({}))
      .addEdge(START, "join")
      .addEdge("pay", "join")
      .addConditionalEdges("join", fanOut);
  }
  const options = {
    configurable: { thread_id: "1" },
    recursionLimit: count + 10,
    ...(isFull && { durability: "sync" }),
  };
  const compiled = graph.compile({ checkpointer });
  const elapsed = await measure(async () =>
    expectEqual((await compiled.invoke({}, options)).done, count, "steps"),
  );
  close();
  return elapsed / count;
}
