/** Which of a tool's values are money or dates, and how the other system counts the money. */
import type { MoneyValue, Settings, ValueKind } from "../graph/types";
import { isObject } from "../panel/schema";

/** It has no units yet: a guess could send a hundred times too much, or too little. */
export const NEW_MONEY: MoneyValue = { kind: "money" };
export const UNITS = [
  { value: "decimal", label: "Decimals: €130 is 130.00" },
  { value: "cents", label: "Cents: €130 is 13000, ¥500 is 500" },
  { value: "hundredths", label: "Hundredths: even ¥500 is 50000" },
];

export const isMoney = (value?: ValueKind): value is MoneyValue => !!value && value.kind !== "date";
export const isUnfinished = (value?: ValueKind) => isMoney(value) && !(value.units && (value.currency ?? value.currency_from?.trim()));
/** A file may leave out the usual units. */
export const withUnits = <Kind extends ValueKind>(value: Kind): Kind => (isMoney(value) ? { units: "decimal", ...value } : value);

/** The dotted names of a schema's single values, through its lists and objects. */
export function singleValuesOf(schema: unknown, name = ""): string[] {
  if (!isObject(schema) || schema.$ref) return [];
  if (isObject(schema.items)) return singleValuesOf(schema.items, name);
  if (!isObject(schema.properties)) return name && !["boolean", "object"].includes(String(schema.type)) ? [name] : [];
  return Object.entries(schema.properties).flatMap(([key, part]) => singleValuesOf(part, name ? `${name}.${key}` : key));
}

export const unlessEmpty = <Values extends Settings>(values: Values) => (Object.keys(values).length ? values : undefined);
