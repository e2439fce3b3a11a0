/** What the tool dialog holds: the fields of every kind at once, so that trying another kind loses nothing. */
import { inWords } from "../graph/reading";
import type { Action, Effect } from "../graph/types";
import { type Input, toInputs } from "./inputs";
import { BLANK, KINDS } from "./kinds";
import { type SuccessForm, toSuccessForm } from "./success";
import { toolName } from "./words";

/** `limited` is the input whose `amount` needs approval. */
export type ToolForm = Required<Omit<Action, "seconds" | "approve_over" | "success">> & { inputs: Input[]; success: SuccessForm; seconds: string; limited: string; amount: string };
export type FormPart = { form: ToolForm; set: (change: Partial<ToolForm>) => void };
export type Mistakes = Partial<Record<"name" | "inputs" | "source" | "match" | "change" | "limited" | "amount" | "receipt" | "field" | "values" | "refusals", string>>;
/** A field, whether it is mistaken, and what to say then. */
export type Check = [keyof Mistakes, unknown, string];

export function toForm(tool: Action): ToolForm {
  const limit = { limited: tool.approve_over?.input ?? "", amount: String(tool.approve_over?.amount ?? "") };
  return { ...BLANK, ...tool, ...limit, name: inWords(tool.name), inputs: toInputs(tool.parameters), success: toSuccessForm(tool.success), seconds: String(tool.seconds ?? 0) };
}

export function effectOf({ kind, effect }: Pick<Action, "kind" | "effect">): Effect {
  if (KINDS[kind].onlyReads) return "read";
  return KINDS[kind].onlyWrites && effect === "read" ? "write" : effect;
}

export const inputNames = (form: ToolForm): string[] =>
  KINDS[form.kind].inputNames?.(form) ?? [...new Set(form.inputs.map((input) => input.name.trim()))].filter(Boolean);

export function toTool(form: ToolForm, before?: Action): Action {
  const name = before && form.name === inWords(before.name) ? before.name : toolName(form.name);
  const input = KINDS[form.kind].hasUnknownInputs ? form.limited.toLowerCase().replace(/[^\p{L}\p{N}_]+/gu, "_").replace(/^_+|_+$/g, "") : form.limited;
  const limit = effectOf(form) === "write" && input && { approve_over: { input, amount: form.amount.trim() } };
  const polling = effectOf(form) === "read" && form.polling && { polling: true };
  const undoable = effectOf(form) !== "read" && form.can_be_undone && { can_be_undone: true };
  const repeatable = effectOf(form) !== "read" && form.safe_to_repeat && { safe_to_repeat: true };
  const receipt = effectOf(form) !== "read" && { receipt: form.receipt.trim() || undefined, no_receipt: form.no_receipt || undefined };
  return { name, kind: form.kind, description: form.description, effect: effectOf(form), ...limit, ...polling, ...undoable, ...repeatable, ...receipt, ...KINDS[form.kind].saved?.(form) };
}

/** What can be told at a glance. The server finds the rest, and a draft may have those. */
export function mistakesIn(form: ToolForm, tool: Action, others: Action[]): Mistakes {
  const { table, approve_over: limit } = tool;
  const kind = KINDS[tool.kind];
  const inputs = kind.hasOwnInputs ? form.inputs.map((input) => input.name.trim()) : [];
  const gaps = [...(tool.no_receipt ? "" : (tool.receipt ?? "")).matchAll(/\{([^{}]+)\}/g)].map(([, gap = ""]) => gap);
  const stray = !kind.hasUnknownInputs && !form.parameters.additionalProperties && gaps.find((gap) => !inputNames(form).includes(gap));
  const found: Check[] = [
    ["name", !tool.name, "Give it a name with letters from A to Z, such as “Get order”."],
    ["name", others.some((other) => other.name === tool.name), "Another tool has this name. Choose a different one."],
    ["inputs", inputs.includes("") || new Set(inputs).size < inputs.length, "Give each input a name of its own."],
    ["source", [table, tool.collection, tool.workflow].includes(""), "Choose one."],
    ...(kind.checks?.(form) ?? []),
    ["limited", limit && !kind.hasUnknownInputs && !inputNames(form).includes(limit.input), "The tool no longer has this input. Choose another."],
    ["receipt", stray, `The tool has no input “${String(stray)}”. Take it out, and insert one with its button.`],
    ["amount", limit && !/^\d+(\.\d+)?$/.test(String(limit.amount)), "Give a plain number, such as 100 or 99.50."],
  ];
  return Object.fromEntries(found.filter(([, applies]) => applies).map(([field, , words]) => [field, words]));
}
