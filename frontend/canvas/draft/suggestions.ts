/** Fills in a new block's input where there is one clear answer. A setting that was ever touched is left alone. */
import { blockById, kindOf } from "../graph/reading";
import type { Block, Schema } from "../graph/types";
import { applies, defaultsOf } from "../panel/schema";
import { valuesFor } from "../template/values";
import { draft, setDraft } from "./store";

const added = new Set<string>();

export const suggestFor = (id: string) => added.add(id);

function suggestion(block: Block, schema: Schema): string | undefined {
  const { "x-widget": widget, "x-suggest": wanted = [] } = schema;
  if (!wanted.length && widget !== "list" && widget !== "value") return undefined;
  const values = valuesFor(draft(), block.id).filter((value) => widget !== "list" || value.isList);
  const fitting = values.filter(({ name }) => wanted.includes(name));
  const nearest = fitting.filter(({ source }) => source === fitting[0]?.source).sort((a, b) => wanted.indexOf(a.name) - wanted.indexOf(b.name));
  return (nearest[0] ?? (values.length === 1 ? values[0] : undefined))?.path;
}

/** It follows from an edit and is not one, so it adds nothing to the undo history. */
export function applySuggestions(): void {
  for (const id of added) {
    const { file } = draft();
    const block = blockById(file, id);
    if (!block) continue;
    const form = kindOf(draft(), block).settings;
    const all = { ...defaultsOf(form), ...block.settings };
    const found = Object.entries(form.properties ?? {}).flatMap(([name, schema]) => {
      const path = !all[name] && block.settings?.[name] === undefined && applies(schema, all) && suggestion(block, schema);
      return path ? [[name, `{{${path}}}`] as const] : [];
    });
    const settings = { ...block.settings, ...Object.fromEntries(found) };
    if (found.length) setDraft({ file: { ...file, blocks: file.blocks.map((other) => (other === block ? { ...other, settings } : other)) } });
  }
}
