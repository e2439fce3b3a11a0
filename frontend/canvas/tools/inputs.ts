/** A tool's `parameters` (JSON Schema) as rows of a form, and back. What the form cannot show is kept as it was. */
import type { Settings, ValueKind } from "../graph/types";
import { isObject } from "../panel/schema";
import { isMoney, NEW_MONEY, withUnits } from "./valueKinds";

export const INPUT_TYPES: Record<string, string> = { string: "Text", number: "Number", integer: "Whole number", boolean: "Yes or no" };

/** `type` is what the service takes, or "" for one that the form does not offer; `original` is the input's schema as it came. */
export type Input = { name: string; type: string; description: string; required: boolean; original?: unknown; kind?: ValueKind };

const propertiesOf = (parameters: Settings) => (isObject(parameters.properties) ? parameters.properties : {});
const requiredOf = (parameters: Settings): unknown[] => (Array.isArray(parameters.required) ? parameters.required : []);

export function toInputs(parameters: Settings = {}, kinds: Record<string, ValueKind> = {}): Input[] {
  return Object.entries(propertiesOf(parameters)).map(([name, original]) => {
    const { type, description } = isObject(original) ? original : ({} as Settings);
    return {
      name,
      type: typeof type === "string" && Object.hasOwn(INPUT_TYPES, type) ? type : "",
      description: typeof description === "string" ? description : "",
      required: requiredOf(parameters).includes(name),
      original,
      kind: Object.hasOwn(kinds, name) && kinds[name] ? withUnits(kinds[name]) : undefined,
    };
  });
}

/** The input as one of INPUT_TYPES, money or a date. Money that the service took as text stays text. */
export function withType(input: Input, type: string): Input {
  if (type === "date") return { ...input, type: input.type && "string", kind: { kind: "date" } };
  if (type !== "money") return { ...input, type, kind: undefined };
  const wasText = input.type === "string" && isObject(input.original) && input.original.type === "string";
  return { ...input, type: wasText || !input.type ? input.type : "number", kind: NEW_MONEY };
}

export function toParameters(inputs: Input[], before: Settings = { type: "object" }): Settings {
  const unlisted = requiredOf(before).filter((name) => !Object.hasOwn(propertiesOf(before), String(name)));
  const required = [...new Set([...unlisted, ...inputs.filter((input) => input.required).map((input) => input.name.trim())])];
  const properties = Object.fromEntries(inputs.map((input) => [input.name.trim(), schemaOf(input)]));
  return { ...before, properties, required: required.length ? required : undefined };
}

function schemaOf({ type: chosen, description, original, kind }: Input): unknown {
  const isFigure = isMoney(kind) && ["number", "integer"].includes(chosen);
  const wasNumber = isObject(original) && original.type === "number";
  const type = !isFigure ? chosen : kind.units === "decimal" || wasNumber ? "number" : "integer";
  if (typeof original === "boolean" && !type && !description) return original;
  // Limits such as a list of allowed values belong to the old type, and could make the new one impossible.
  const kept = isObject(original) && (!type || type === original.type) ? original : {};
  return { ...kept, ...(type && { type }), description: description || undefined };
}
