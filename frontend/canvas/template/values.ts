/** `{{block.field}}` references (workflows/graph/references.py), in the words that people see. */
import { alwaysBefore, blockById, earlierThan, factsOf, inWords, linksFrom, nameOf, portOf } from "../graph/reading";
import type { Boot, Output, Picture } from "../graph/types";

export const REFERENCE = /\{\{ *([A-Za-z][\p{L}\p{N}_-]*(?:\.[\p{L}\p{N}_-]+)+) *\}\}/gu;

/** The path, if the text is one value and nothing else. */
export function onlyReference(text: string): string | undefined {
  const [found] = text.matchAll(REFERENCE);
  return found?.[0] === text.trim() ? found[1] : undefined;
}

/** `sample` is what a recent run had there, and `hint` the kind of thing that it is. */
export type Value = { source: string; name: string; path: string; label: string; isList: boolean; sample?: string; hint: string };

const REQUESTER_PARTS = { email: "Email", id: "ID", name: "Name" };
/** What ALL and its kin give a formula, unless a block has that id. */
const ITEM_NAMES = new Map([["item", "Item"], ["outer", "Outer"]]);
const isPartOf = (name: string, whole: string) => name.startsWith(`${whole}.`);

/** What the block can use, from the nearest block to the furthest. */
export function valuesFor(picture: Picture & Pick<Boot, "samples">, id: string): Value[] {
  const upstream = earlierThan(picture.file, id).add(id);
  return alwaysBefore(picture.file, id).flatMap((source) => {
    const ways = linksFrom(picture.file, source).filter((link) => upstream.has(link.to)).map((link) => portOf(picture, link));
    const outputs = (factsOf(picture, source)?.outputs ?? []).filter(({ ports }) => !ports.length || ways.every((way) => ports.includes(way)));
    const samples = Object.hasOwn(picture.samples, source) ? picture.samples[source]! : [];
    const value = (name: string, output?: Output): Value => {
      const [path, sample] = [`${source}.${name}`, samples.find((candidate) => candidate.name === name)];
      const isList = !!output?.items || !!sample?.is_list;
      return { source, name, path, label: describe(picture, path).label, isList, sample: sample?.text, hint: output?.hint || (isList ? "A list" : "One value") };
    };
    const seen = samples.filter(({ name }) => !outputs.some((output) => output.name === name) && outputs.some((output) => isPartOf(name, output.name)));
    return [...outputs.map((output) => value(output.name, output)), ...seen.map(({ name }) => value(name))];
  });
}

/** What is known of a verified requester. A block with the id `requester` keeps that name for itself. */
export function requesterValues({ file }: Picture): Value[] {
  const parts = blockById(file, "requester") ? [] : Object.entries(REQUESTER_PARTS);
  return parts.map(([name, words]) => ({ source: "requester", name, path: `requester.${name}`, label: `Verified requester › ${words}`, isList: false, hint: "Never what someone typed" }));
}

/** The single values that a tool's fixed inputs can use: those that every block with the tool has. */
export function valuesForTool(picture: Picture & Pick<Boot, "samples">, tool: string | null, adding?: string): Value[] {
  const users = picture.file.blocks.filter(({ id, settings }) => (tool ? Array.isArray(settings?.tools) && settings.tools.includes(tool) : id === adding));
  const [first = [], ...others] = users.map(({ id }) => valuesFor(picture, id));
  return [...requesterValues(picture), ...first.filter(({ path, isList }) => !isList && others.every((values) => values.some((value) => value.path === path)))];
}

/** In the same words as the summaries of workflows/canvas.py. */
export function describe(picture: Picture, path: string): { label: string; missing: boolean } {
  const known = requesterValues(picture).find((value) => value.path === path);
  if (known) return { label: known.label, missing: false };
  const [id = "", ...parts] = path.split(".");
  const [block, name] = [blockById(picture.file, id), parts.join(".")];
  if (!block && ITEM_NAMES.has(id)) return { label: [ITEM_NAMES.get(id), ...parts.map(inWords)].join(" › "), missing: false };
  const outputs = factsOf(picture, id)?.outputs ?? [];
  const output = outputs.find((candidate) => candidate.name === name) ?? outputs.find((candidate) => isPartOf(name, candidate.name));
  const rest = parts.slice(output ? output.name.split(".").length : 0).map(inWords);
  const owner = block ? nameOf(picture, block) : `${inWords(id)} (deleted)`;
  return { label: [owner, ...(output ? [output.label] : []), ...rest].join(" › "), missing: !block };
}
