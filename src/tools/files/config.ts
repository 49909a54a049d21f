import { z } from "zod/v4";
import { classOrFacts, factsShape, selectionShape } from "../declared-facts.js";

export const filesSchema = z.strictObject({
  root: z.string().min(1).describe("The folder that the tools are confined to."),
  ...selectionShape,
  tools: z
    .record(z.string(), classOrFacts(z.strictObject(factsShape)))
    .optional()
    .describe("A higher class or other facts for read, list, write, move and delete."),
});

export type FilesConfig = z.infer<typeof filesSchema>;
