/** Changing a setting. When that renames a field which the block gives as a value, references to it follow. */
import { blockById, kindOf } from "../graph/reading";
import type { Action } from "../graph/types";
import { isObject } from "../panel/schema";
import { withReferences } from "../template/rewriting";
import { keyOf, withSetting } from "./following";
import { draft, edit } from "./store";

const keyIn = (row: unknown) => (isObject(row) && typeof row.name === "string" ? keyOf(row.name) : "");

/**
 * The key that references know each edited row by. A name on its way to another may be blank or another field's,
 * and then its references wait for it. Rows are never changed in place, so this holds through undo too.
 */
const keyOfRow = new WeakMap<object, string>();

/** `prefix` is what stands before a row's key in a reference. */
function renaming(prefix: string, before: unknown, after: unknown): [string, string] | undefined {
  if (!Array.isArray(before) || !Array.isArray(after) || before.length !== after.length) return undefined;
  const index = after.findIndex((row, at) => row !== before[at]);
  const [old, row]: unknown[] = [before[index], after[index]];
  if (!isObject(old) || !isObject(row)) return undefined;
  const taken = after.flatMap((other) => (other !== row && isObject(other) ? (keyOfRow.get(other) ?? keyIn(other)) : []));
  const from = keyOfRow.get(old) ?? (taken.includes(keyIn(old)) ? "" : keyIn(old));
  const to = keyIn(row) && !taken.includes(keyIn(row)) ? keyIn(row) : from;
  keyOfRow.set(row, to);
  return from && from !== to ? [prefix + from, prefix + to] : undefined;
}

export function setSetting(id: string, name: string, value: unknown): void {
  const owner = blockById(draft().file, id);
  const output = owner && kindOf(draft(), owner).settings.properties?.[name]?.["x-output"];
  const renamed = output && renaming(`${id}.${output.replace("*", "")}`, owner.settings?.[name], value);
  edit((file) => {
    const blocks = file.blocks.map((block) => (block.id === id ? { ...block, settings: withSetting(block, name, value) } : block));
    if (!renamed) return { ...file, blocks };
    const [from, to] = renamed;
    const follow = (path: string) => (`${path}.`.startsWith(`${from}.`) ? to + path.slice(from.length) : path);
    const actions = file.actions.map((action) => withReferences(action, follow) as Action);
    return { ...file, actions, blocks: blocks.map((block) => (block.id === id || !block.settings ? block : { ...block, settings: withReferences(block.settings, follow) })) };
  }, `${id} setting ${name}`);
}
