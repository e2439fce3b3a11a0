/** Reading the JSON Schema that pydantic writes for a block's settings. */
import type { Schema, Settings } from "../graph/types";

/** Follows `$ref`, and takes "this or null" as "this". */
export function resolved(schema: Schema, root: Schema): Schema {
  const { $ref, anyOf, ...own } = schema;
  const other = $ref ? root.$defs?.[$ref.replace("#/$defs/", "")] : anyOf?.find((variant) => variant.type !== "null");
  return other ? { ...resolved(other, root), ...own } : own;
}

export const isObject = (value: unknown): value is Settings => typeof value === "object" && value !== null && !Array.isArray(value);

export function defaultsOf(schema: Schema): Settings {
  return Object.fromEntries(Object.entries(schema.properties ?? {}).flatMap(([name, property]) => ("default" in property ? [[name, property.default]] : [])));
}

export const applies = (schema: Schema, siblings: Settings) =>
  Object.entries(schema["x-when"] ?? {}).every(([other, values]) => values.includes(siblings[other]));
