/** What the tool dialog holds: the fields of every kind at once, so that trying another kind loses nothing. */
import { inWords } from "../graph/reading";
import type { Action, Effect, MoneyValue, ValueKind } from "../graph/types";
import { isObject } from "../panel/schema";
import { type Input, toInputs, toParameters } from "./inputs";
import { BLANK, KINDS } from "./kinds";
import { type SuccessForm, toSuccessForm } from "./success";
import { isMoney, isUnfinished, singleValuesOf, unlessEmpty, withUnits } from "./valueKinds";
import { toolName } from "./words";

/** `limited` is the input whose `amount` needs approval. `input_kinds` has only those of the values that are no row of `inputs`. */
export type ToolForm = Required<Omit<Action, "seconds" | "approve_over" | "success" | "reply_money">> & { inputs: Input[]; replyMoney: { name: string; money: MoneyValue }[]; currency: string; success: SuccessForm; seconds: string; limited: string; amount: string };
export type FormPart = { form: ToolForm; set: (change: Partial<ToolForm>) => void };
export type Mistakes = Partial<Record<"name" | "fixed" | "owner" | "inputs" | "parts" | "replyMoney" | "currency" | "source" | "match" | "change" | "limited" | "amount" | "receipt" | "field" | "values" | "refusals", string>>;
/** A field, whether it is mistaken, and what to say then. */
export type Check = [keyof Mistakes, unknown, string];

export function toForm(tool: Action): ToolForm {
  const limit = { limited: tool.approve_over?.input ?? "", amount: String(tool.approve_over?.amount ?? ""), currency: tool.approve_over?.currency ?? "" };
  const inputs = toInputs(tool.parameters, KINDS[tool.kind].hasOwnInputs && tool.input_kinds);
  const parts = Object.entries(tool.input_kinds ?? {}).filter(([name]) => !inputs.some((input) => input.kind && input.name === name));
  const kinds = {
    input_kinds: Object.fromEntries(parts.map(([name, kind]) => [name, withUnits(kind)])),
    replyMoney: Object.entries(tool.reply_money ?? {}).map(([name, money]) => ({ name, money: withUnits(money) })),
  };
  return { ...BLANK, ...tool, ...limit, ...kinds, name: inWords(tool.name), inputs, success: toSuccessForm(tool.success), seconds: String(tool.seconds ?? 0) };
}

export function effectOf({ kind, effect }: Pick<Action, "kind" | "effect">): Effect {
  if (KINDS[kind].onlyReads) return "read";
  return KINDS[kind].onlyWrites && effect === "read" ? "write" : effect;
}

export const inputNames = (form: ToolForm): string[] =>
  KINDS[form.kind].inputNames?.(form) ?? [...new Set([...form.inputs.map((input) => input.name.trim()), ...partNames(form)])].filter(Boolean);

/** The inputs, and parts of objects, that Handrail can fill in. A service that lists none keeps those that its file fixed. */
export function fixableNames(form: ToolForm): string[] {
  const named = KINDS[form.kind].fixable?.(form);
  if (named) return named;
  const partsOf = (schema: unknown, above: string): string[] =>
    Object.entries(isObject(schema) && isObject(schema.properties) ? schema.properties : {}).flatMap(([key, part]) => {
      const [name, parts] = [above + key, partsOf(part, `${above}${key}.`)];
      return parts.length && !Object.hasOwn(form.fixed, name) ? parts : [name];
    });
  return form.inputs.length ? partsOf(toParameters(form.inputs), "").filter(Boolean) : Object.keys(form.fixed);
}

/** The fixed inputs that the tool still has. */
const fixedOf = (form: ToolForm) => Object.entries(form.fixed).filter(([name, value]) => value !== undefined && fixableNames(form).includes(name));

/** The values in the inputs that have no row of their own in the dialog. */
export function partNames({ kind, inputs }: ToolForm): string[] {
  const rows = KINDS[kind].hasOwnInputs ? inputs.map((input) => input.name.trim()) : [];
  return singleValuesOf(toParameters(inputs)).filter((name) => !rows.includes(name));
}

/** Each input, or part of one, that is money or a date. */
export function kindsOf(form: ToolForm): Record<string, ValueKind> {
  if (!KINDS[form.kind].hasValueKinds) return {};
  const names = partNames(form);
  const parts = Object.entries(form.input_kinds).filter(([name]) => names.includes(name));
  return Object.fromEntries([...form.inputs.flatMap(({ name, kind }): typeof parts => (kind ? [[name.trim(), kind]] : [])), ...parts]);
}

/** The settings of the input that has the limit, if it is money. */
export function limitedMoney(form: ToolForm): MoneyValue | undefined {
  const kind = new Map(Object.entries(kindsOf(form))).get(form.limited);
  return isMoney(kind) ? kind : undefined;
}

export function toTool(form: ToolForm, before?: Action): Action {
  const name = before && form.name === inWords(before.name) ? before.name : toolName(form.name);
  const input = KINDS[form.kind].hasUnknownInputs ? form.limited.toLowerCase().replace(/[^\p{L}\p{N}_]+/gu, "_").replace(/^_+|_+$/g, "") : form.limited;
  const limit = effectOf(form) === "write" && input && { approve_over: { input, amount: form.amount.trim().replace(/,(?=\d\d?$)/, "."), currency: (!limitedMoney(form)?.currency && form.currency) || undefined } };
  const replyMoney = form.replyMoney.map(({ name, money }) => [name.trim(), { ...money, currency_from: money.currency_from?.trim() }] as const);
  const kinds = KINDS[form.kind].hasValueKinds && { input_kinds: unlessEmpty(kindsOf(form)), reply_money: unlessEmpty(Object.fromEntries(replyMoney)) };
  const polling = effectOf(form) === "read" && form.polling && { polling: true };
  const undoable = effectOf(form) !== "read" && form.can_be_undone && { can_be_undone: true };
  const repeatable = effectOf(form) !== "read" && form.safe_to_repeat && { safe_to_repeat: true };
  const receipt = effectOf(form) !== "read" && { receipt: form.receipt.trim() || undefined, no_receipt: form.no_receipt || undefined, confirm: form.confirm || undefined };
  return { name, kind: form.kind, description: form.description, effect: effectOf(form), fixed: unlessEmpty(Object.fromEntries(fixedOf(form))), ...limit, ...polling, ...undoable, ...repeatable, ...receipt, ...kinds, ...KINDS[form.kind].saved?.(form) };
}

/** What can be told at a glance. The server finds the rest, and a draft may have those. */
export function mistakesIn(form: ToolForm, tool: Action, others: Action[]): Mistakes {
  const { table, approve_over: limit } = tool;
  const kind = KINDS[tool.kind];
  const inputs = kind.hasOwnInputs ? form.inputs.map((input) => input.name.trim()) : [];
  const gaps = [...(tool.no_receipt && !tool.confirm ? "" : (tool.receipt ?? "")).matchAll(/\{([^{}]+)\}/g)].map(([, gap = ""]) => gap);
  const stray = !kind.hasUnknownInputs && !form.parameters.additionalProperties && gaps.find((gap) => !inputNames(form).includes(gap));
  const isUnclear = (value?: ValueKind) => isUnfinished(value) || (isMoney(value) && !!value.currency_from && !inputNames(form).includes(value.currency_from));
  const unclear = "Choose the money’s currency, and what the system counts in.";
  const amounts = kind.hasValueKinds ? form.replyMoney : [];
  const found: Check[] = [
    ["inputs", kind.hasOwnInputs && form.inputs.some((input) => isUnclear(input.kind)), unclear],
    ["parts", kind.hasValueKinds && Object.entries(form.input_kinds).some(([name, value]) => partNames(form).includes(name) && isUnclear(value)), unclear],
    ["replyMoney", amounts.some(({ money }) => isUnfinished(money)), unclear],
    ["replyMoney", amounts.some(({ name }) => !name.trim()) || Object.keys(tool.reply_money ?? {}).length < amounts.length, "Give each amount its own name, as the reply has it."],
    ["fixed", fixedOf(form).some(([, value]) => typeof value === "string" && !value.trim()), "Give each fixed value, or let the agent fill it in."],
    ["currency", limit && limitedMoney(form)?.currency_from && !limit.currency, "Choose the limit’s currency."],
    ["name", !tool.name, "Give it a name with letters from A to Z, such as “Get order”."],
    ["name", others.some((other) => other.name === tool.name), "Another tool has this name. Choose a different one."],
    ["inputs", inputs.includes("") || new Set(inputs).size < inputs.length, "Give each input a name of its own."],
    ["source", [table, tool.collection, tool.workflow].includes(""), "Choose one."],
    ...(kind.checks?.(form) ?? []),
    ["limited", limit && !kind.hasUnknownInputs && !inputNames(form).includes(limit.input), "The tool no longer has this input. Choose another."],
    ["receipt", stray, `The tool has no input “${String(stray)}”. Take it out, and insert one with its button.`],
    ["amount", limit && !/^\d+(\.\d+)?$/.test(String(limit.amount)), "Give a plain number, such as 100 or 99.50."],
    ["amount", limit && /^[1-9]\d{0,2}\.\d{3}$/.test(String(limit.amount)), `Is that thousands or decimals? Write ${form.amount.trim().replace(".", "")} or ${form.amount.trim()}0.`],
  ];
  return Object.fromEntries(found.filter(([, applies]) => applies).map(([field, , words]) => [field, words]));
}
