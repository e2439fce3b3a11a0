/** Questions about a workflow. */
import type { Block, BlockKind, Labelled, Link, Picture, Problem, WorkflowFile } from "./types";

export function kindOf({ catalogue }: Picture, { type }: Block): BlockKind {
  const description = "This version of Handrail does not have this kind of block.";
  const unknown = { type, label: type, description, icon: "", svg: "", group: "", has_input: true, single: false, item_port: "", ports: [], initial: {}, settings: {} };
  return catalogue.find((kind) => kind.type === type) ?? unknown;
}

/** Lists are replaced and never changed, so an index of one holds for as long as the list lives. */
function indexBy<Item>(keyOf: (item: Item) => string): (items: Item[], key: string) => Item[] {
  const indexes = new WeakMap<Item[], Map<string, Item[]>>();
  return (items, key) => {
    let index = indexes.get(items);
    if (!index) {
      indexes.set(items, (index = new Map<string, Item[]>()));
      for (const item of items) index.set(keyOf(item), [...(index.get(keyOf(item)) ?? []), item]);
    }
    return index.get(key) ?? [];
  };
}

const byId = indexBy<Block>((block) => block.id);
const bySource = indexBy<Link>((link) => link.from);
const byTarget = indexBy<Link>((link) => link.to);
const byBlock = indexBy<Problem>((problem) => problem.block ?? "");

export const blockById = (file: WorkflowFile, id: string | null | undefined): Block | undefined => byId(file.blocks, id ?? "")[0];
export const linksFrom = (file: WorkflowFile, id: string) => bySource(file.links, id);
export const linksTo = (file: WorkflowFile, id: string) => byTarget(file.links, id);
export const problemsOf = ({ analysis }: Picture, id: string) => byBlock(analysis.problems, id);

/** A note has no id in the file. On the board it goes by its place in the list, in a form that no block's id has. */
export const noteId = (index: number) => `note#${index}`;
export const noteById = (file: WorkflowFile, id: string) => file.notes?.find((_, index) => noteId(index) === id);
export const nodeIds = (file: WorkflowFile) => [...file.blocks.map(({ id }) => id), ...(file.notes ?? []).map((_, index) => noteId(index))];

export const nameOf = (picture: Picture, block: Block) => block.name?.trim() || kindOf(picture, block).label;

/** Own keys only: "constructor" is a valid block id. */
export const factsOf = ({ analysis }: Picture, id: string) => (Object.hasOwn(analysis.blocks, id) ? analysis.blocks[id] : undefined);

export const portsOf = (picture: Picture, block: Block): Labelled[] => factsOf(picture, block.id)?.ports ?? kindOf(picture, block).ports;

export function portOf(picture: Picture, link: Link): string {
  if (link.port) return link.port;
  const from = blockById(picture.file, link.from);
  return (from && portsOf(picture, from)[0]?.name) ?? "next";
}

export const linkId = (picture: Picture, link: Link) => `${link.from}:${portOf(picture, link)}:${link.to}`;

export const linkFrom = (picture: Picture, from: string, port: string) =>
  linksFrom(picture.file, from).find((link) => portOf(picture, link) === port);

/** The ids of the blocks that can run before this one, nearest first. */
export function earlierThan(file: WorkflowFile, id: string): Set<string> {
  const found = new Set([id]);
  for (const next of found) for (const link of linksTo(file, next)) found.add(link.from);
  found.delete(id);
  return found;
}

export function laterThan(file: WorkflowFile, id: string): Set<string> {
  const found = new Set([id]);
  for (const next of found) for (const link of linksFrom(file, next)) found.add(link.to);
  found.delete(id);
  return found;
}

/** The ids of the blocks that no run can skip on its way to this one, nearest first. */
export function alwaysBefore(file: WorkflowFile, id: string): string[] {
  const earlier = [...earlierThan(file, id)];
  const start = earlier.find((earlierId) => blockById(file, earlierId)?.type === "start");
  if (!start) return earlier;
  return earlier.filter((skipped) => {
    const reached = new Set([id]);
    for (const next of reached) for (const { from } of linksTo(file, next)) if (from !== skipped) reached.add(from);
    return !reached.has(start);
  });
}

/** The blocks that a link from this one may lead to. */
export function targetsOf(picture: Picture, from: string): Block[] {
  const earlier = earlierThan(picture.file, from);
  return picture.file.blocks.filter((block) => block.id !== from && !earlier.has(block.id) && kindOf(picture, block).has_input);
}

export function inWords(name: string): string {
  const words = name.replaceAll("_", " ").trim() || name;
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export const count = (number: number, thing: string) => `${number} ${thing}${number === 1 ? "" : "s"}`;
