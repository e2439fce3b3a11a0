/** What the dialog fills in by itself, for as long as the builder has not set it. */
import { draft } from "../draft/store";
import { inWords } from "../graph/reading";
import { limitedMoney, type ToolForm } from "./form";
import { KINDS } from "./kinds";
import { toolName, unusedName } from "./words";

export function withSuggestions(before: ToolForm, change: Partial<ToolForm>, chosen: ReadonlySet<string>): ToolForm {
  const { tables, sources, file } = draft();
  const form = { ...before, ...change };
  const only = (source: string) => (sources[source]?.choices.length === 1 ? (sources[source].choices[0]?.value ?? "") : "");
  if (change.kind) {
    form.table ||= only("table");
    form.collection ||= only("collection");
  }
  if (form.table !== before.table) form.match = [];
  // An input that is renamed stays fixed, or the agent could set it unnoticed.
  const renamed = before.inputs.length === form.inputs.length ? before.inputs.map(({ name }, at) => [name.trim(), form.inputs[at]!.name.trim()] as const).filter(([was, now]) => was !== now) : [];
  const [[was, now] = ["", ""]] = renamed;
  if (renamed.length === 1 && Object.hasOwn(form.fixed, was) && !Object.hasOwn(form.fixed, now)) {
    form.fixed = Object.fromEntries(Object.entries(form.fixed).map(([name, value]) => [name === was ? now : name, value]));
  }
  if (form.table !== before.table || (change.kind && !chosen.has("change"))) {
    form.change = form.kind === "table_add" ? (tables.find(({ name }) => name === form.table)?.columns ?? []) : [];
  }
  // A limit of 10000 cents must not become one of €10,000, nor the other way round.
  const isInCents = (one: ToolForm) => (limitedMoney(one)?.units ?? "decimal") !== "decimal";
  if (form.limited === before.limited && isInCents(form) !== isInCents(before)) form.amount = "";
  // Only a GET is known to be harmless.
  if (!chosen.has("effect")) form.effect = form.kind === "http" && form.method === "GET" ? "read" : "write";
  const [name, description] = KINDS[form.kind].wording?.(form) || ["", ""];
  if (!chosen.has("name")) form.name = toolName(name) && inWords(unusedName(toolName(name), file.actions.map((tool) => tool.name)));
  if (!chosen.has("description")) form.description = description.slice(0, 2000);
  return form;
}
