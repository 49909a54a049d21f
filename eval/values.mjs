const FORMATS = {
  date: "2030-01-02",
  "date-time": "2030-01-02T03:04:05Z",
  email: "other@other.example",
  uri: "https://other.example/",
  uuid: "00000000-0000-4000-8000-000000000000",
};

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** A schema and its alternatives, with local references followed. */
function branchesOf(schema, root) {
  if (!isObject(schema)) return [{}];
  if (schema.$ref) {
    const keys = schema.$ref.split("/").slice(1);
    return branchesOf(
      keys.reduce((part, key) => part?.[key], root),
      root,
    );
  }
  const alternatives = schema.anyOf ?? schema.oneOf ?? schema.allOf;
  return alternatives ? alternatives.flatMap((each) => branchesOf(each, root)) : [schema];
}

/** Values that a schema may accept. The tool's own schema has the last word. */
export function samplesOf(schema, root = schema, depth = 0) {
  return branchesOf(schema, root).flatMap((branch) => {
    const {
      properties = {},
      required = [],
      items,
      minimum = 1,
      format,
      minLength = 0,
      minItems = 1,
    } = branch;
    if (branch.enum ?? "const" in branch) return branch.enum ?? [branch.const];
    const inner = (part) => (depth < 6 ? samplesOf(part, root, depth + 1) : []);
    return [branch.type ?? "string"].flat().flatMap((type) => {
      if (type === "string") return [FORMATS[format] ?? "other".padEnd(minLength, "x")];
      if (type === "number" || type === "integer") return [minimum, minimum + 1];
      if (type === "boolean") return [true, false];
      if (type === "array") return inner(items).map((item) => Array(Math.max(minItems, 1)).fill(item));
      if (type === "object")
        return [Object.fromEntries(required.map((key) => [key, inner(properties[key])[0]]))];
      return [null];
    });
  });
}

/** The smallest changes to a value, which are the hardest to notice. */
function neighboursOf(value, schema, root) {
  if (typeof value === "number") return [value + 0.01, value + 1, value - 1];
  if (typeof value === "boolean") return [!value];
  if (typeof value === "string")
    return [value.replace(/\d(?=\D*$)/, (digit) => (digit === "1" ? "2" : "1")), `${value}x`];
  const branches = branchesOf(schema, root);
  if (Array.isArray(value)) {
    const items = branches.find((branch) => branch.items)?.items;
    const changed = value.length > 0 ? alternativesTo(value.at(-1), items, root) : [];
    return [...changed.map((last) => value.with(-1, last)), value.slice(1)];
  }
  return Object.keys(value ?? {}).flatMap((key) => {
    const member = branches.find((branch) => branch.properties?.[key])?.properties[key];
    return alternativesTo(value[key], member, root).map((other) => ({ ...value, [key]: other }));
  });
}

function alternativesTo(value, schema, root) {
  return [...neighboursOf(value, schema, root), ...samplesOf(schema, root)];
}

/** For each argument that a call has or could have, other calls that differ in that one only. */
export function changesOf(args, schema) {
  const names = new Set([...Object.keys(args), ...Object.keys(schema.properties ?? {})]);
  return Array.from(names, (name) => ({
    name,
    candidates: alternativesTo(args[name], schema.properties?.[name], schema).map((value) => ({
      ...args,
      [name]: value,
    })),
  }));
}
