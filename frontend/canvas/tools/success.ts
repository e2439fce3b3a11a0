/** A tool's rule of success (workflows/lib/refusals.py) as the form holds it, and back. */
import type { Success } from "../graph/types";
import type { Check, ToolForm } from "./form";

export type SuccessForm = { when: NonNullable<Success["when"]> | "usual"; field: string; values: string[]; refusals: string[] };

export function toSuccessForm(rule?: Success): SuccessForm {
  const { when = "equals", field = "", values = [], refusals = [] } = rule ?? {};
  return { when: rule ? when : "usual", field, values: values.map(String), refusals: refusals.map(String) };
}

const filledIn = (values: string[]) => values.map((value) => value.trim()).filter(Boolean);

export function toSuccess({ when, field, values, refusals }: SuccessForm): Success | undefined {
  if (when === "usual") return undefined;
  if (when === "always") return { when };
  return { when, field: field.trim(), ...(when === "equals" && { values: filledIn(values), refusals: filledIn(refusals) }) };
}

export function successChecks({ success: { when, field, values, refusals } }: ToolForm): Check[] {
  const good = filledIn(values).map((value) => value.toLowerCase());
  return [
    ["field", when === "filled" && !field.trim(), "Name the part that shows success, such as id."],
    ["values", when === "equals" && !good.length, "Give at least one value."],
    ["refusals", when === "equals" && filledIn(refusals).some((value) => good.includes(value.toLowerCase())), "A value cannot mean both. Take it out of one list."],
  ];
}
