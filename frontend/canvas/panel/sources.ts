import { useDraft } from "../draft/store";
import { blockById, inWords } from "../graph/reading";
import type { Source } from "../graph/types";

/** The list that a setting with `x-source` is picked from, and what to say while it is empty. */
export function useSource(block: string, name: string): Source & { whenEmpty: string } {
  const sources = useDraft((now) => now.sources);
  const table = useDraft((now) => now.tables.find((candidate) => candidate.name === blockById(now.file, block)?.settings?.table));
  const ticked = useDraft((now) => blockById(now.file, block)?.settings?.tools);
  if (name === "tool") {
    const choices = (Array.isArray(ticked) ? ticked.map(String) : []).map((tool) => ({ value: tool, label: inWords(tool) }));
    return { choices, url: null, link: "", whenEmpty: "Give the agent tools first" };
  }
  if (name !== "column") return { choices: [], url: null, link: "", ...sources[name], whenEmpty: "There are none yet" };
  return { choices: (table?.columns ?? []).map((column) => ({ value: column, label: column })), url: null, link: "", whenEmpty: "Choose the table first" };
}
