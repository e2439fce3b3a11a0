/** What else a change of one setting fills in. It is part of the same edit, so one undo takes back both. */
import type { Block, Settings } from "../graph/types";
import { isObject } from "../panel/schema";
import { describe, onlyReference, valuesFor } from "../template/values";
import { draft } from "./store";

type Row = Record<string, string>;
type Follower = (id: string, before: Settings, after: Settings, changed: string) => Settings;

const MAX_CELLS = 100;

/** As `key_of` in workflows/graph/values.py. */
export const keyOf = (name: string) => name.toLowerCase().replace(/[^\p{L}\p{N}_]+/gu, "_").replace(/^_+|_+$/g, "");

/** An imported file may hold anything there. */
export const rowsIn = (value: unknown): Row[] =>
  (Array.isArray(value) ? value : []).filter((row): row is Row => isObject(row) && Object.values(row).every((cell) => typeof cell === "string"));

const lastPart = (label: string) => label.split(" › ").at(-1) ?? "";

/** Puts the one row that was edited through `change`. */
function withEdited(before: unknown, after: unknown, change: (old: Row, row: Row) => Row): unknown {
  const [old, rows] = [rowsIn(before), rowsIn(after)];
  if (old.length !== rows.length || rows.length !== (after as unknown[]).length) return after;
  return rows.map((row, index) => (row === old[index] ? row : change(old[index]!, row)));
}

const table: Follower = (id, before, after, changed) => {
  const values = valuesFor(draft(), id).filter(({ isList }) => !isList);
  const namesake = (column = "") => {
    const value = keyOf(column) && values.find(({ label }) => keyOf(lastPart(label)) === keyOf(column));
    return value ? `{{${value.path}}}` : "";
  };
  const isOwn = ({ column, value }: Row) => !!value && value !== namesake(column);

  if (changed === "match" || changed === "change") {
    const picked = (old: Row, row: Row) => (row.column === old.column || isOwn(row.value === old.value ? old : row) ? row : { ...row, value: namesake(row.column) });
    return { ...after, [changed]: withEdited(before[changed], after[changed], picked) };
  }
  if (changed !== "do" && changed !== "table") return after;
  const own = rowsIn(after.change).filter(isOwn);
  // An update that kept every column of an add would overwrite cells that nobody chose.
  if (after.do !== "add") return before.do === "add" ? { ...after, change: own.length ? own : [{ column: "", value: "" }] } : after;
  const columns = draft().tables.find(({ name }) => name === after.table)?.columns;
  if (!columns) return after;
  const strays = own.filter(({ column = "" }) => !columns.includes(column));
  const listed = columns.flatMap((column) => {
    const kept = own.filter((row) => row.column === column);
    return kept.length ? kept : [{ column, value: namesake(column) }];
  });
  const fitting = listed.length + strays.length > MAX_CELLS ? listed.filter(({ value }) => value) : listed;
  return { ...after, change: [...fitting, ...strays] };
};

const end: Follower = (_, before, after, changed) => {
  if (changed === "gives" && after.gives === "fields" && !rowsIn(after.fields).length) return { ...after, fields: [{ name: "", value: "" }] };
  if (changed !== "fields") return after;
  const nameFor = (value = "") => {
    const path = onlyReference(value);
    return path ? lastPart(describe(draft(), path).label).slice(0, 80) : "";
  };
  const named = (old: Row, row: Row) => {
    const name = nameFor(row.value);
    const isFree = !rowsIn(after.fields).some((other) => other.name?.trim() === name);
    return row.value !== old.value && !row.name?.trim() && name && isFree ? { ...row, name } : row;
  };
  return { ...after, fields: withEdited(before.fields, after.fields, named) };
};

/** Only a GET is known to be harmless, so leaving it makes the call a change again. */
const http: Follower = (_, before, after, changed) => {
  if (changed !== "method") return after;
  const { effect, ...rest } = after;
  if (after.method === "GET") return { ...rest, effect: effect ?? "read" };
  return before.method === "GET" && effect === "read" ? rest : after;
};

const FOLLOWERS = new Map(Object.entries({ table, end, http }));

export function withSetting({ id, type, settings = {} }: Block, name: string, value: unknown): Settings {
  const after = { ...settings, [name]: value };
  return FOLLOWERS.get(type)?.(id, settings, after, name) ?? after;
}
