import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { isAbove } from "../../plan/tool-contract.js";
import { InputError } from "../../util/errors.js";
import { own } from "../../util/json.js";
import { factsIn, type DeclaredFacts } from "../declared-facts.js";
import type { AnyTool } from "../define-tool.js";
import { portableFolder, withPortableTarget } from "../portable-target.js";
import { checkSelection, exclusionOf } from "../selection.js";
import { prefixedName, toolFacts } from "../source-support.js";
import type { LeftOut, LoadedSource, SourceContext } from "../tool-source.js";
import { changingTools } from "./changes.js";
import type { FilesConfig } from "./config.js";
import { readingTools } from "./reads.js";
import { Root } from "./root.js";

export function loadFileTools(config: FilesConfig, context: SourceContext): LoadedSource {
  const { baseDir, protectedPaths } = context;
  const folder = resolve(baseDir, config.root);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new InputError(`files.root is ${folder}, which is not a folder; create it first`);
  }
  const root = new Root(folder, protectedPaths);
  // A root that is reached through a link is pinned by where the link leads, so that moving the link halts.
  const isDirect = root.path === resolve(realpathSync.native(baseDir), config.root);
  const folders = { root: isDirect ? portableFolder(config.root, context) : root.path };
  const bundled = [...readingTools(root), ...changingTools(root)];
  const offered = bundled.map(({ name }) => name);
  checkSelection("files", offered, config);

  const tools: AnyTool[] = [];
  const leftOut: LeftOut[] = [];
  for (const tool of bundled) {
    const name = prefixedName(config.prefix ?? "files", tool.name);
    const facts = { ...tool, ...factsIn<DeclaredFacts>(own(config.tools, tool.name)) } as DeclaredFacts;
    if (facts.reversibility && isAbove(tool.reversibility!, facts.reversibility)) {
      throw new InputError(`Tool ${name} changes files, so it cannot be ${facts.reversibility}`);
    }
    const reason = exclusionOf(tool.name, config);
    const pinned = toolFacts(name, facts, { root: root.path, tool: tool.name });
    if (reason) leftOut.push({ name, reason });
    else tools.push({ ...tool, ...withPortableTarget(pinned, folders, context) });
  }
  return { tools, leftOut };
}
