/** Edits to blocks and links. */
import { blockById, kindOf, linkId, nameOf, noteId, portOf, targetsOf } from "../graph/reading";
import type { Block, BlockKind, Point, WorkflowFile } from "../graph/types";
import { withEndNamed } from "./endings";
import { draft, edit, setDraft, tell } from "./store";
import { suggestFor } from "./suggestions";

export const MAX_BLOCKS = 500;

/** `arrange` may link and move the new block, as part of the same edit. */
export function addBlock(kind: BlockKind, position: Point, arrange?: (file: WorkflowFile, id: string) => WorkflowFile): string | undefined {
  const { file, fresh, analysis } = draft();
  const existing = kind.single && file.blocks.find((block) => block.type === kind.type);
  if (existing) {
    setDraft({ selected: [existing.id] });
    tell(`A workflow has only one ${kind.label} block.`);
    return existing.id;
  }
  if (file.blocks.length >= MAX_BLOCKS) return void tell(`A workflow holds at most ${MAX_BLOCKS} blocks.`);
  let number = 1;
  let id = kind.type;
  while (blockById(file, id)) id = `${kind.type}_${++number}`;
  const name = number > 1 ? `${kind.label} ${number}` : "";
  const block = { id, type: kind.type, name, position: rounded(position), settings: structuredClone(kind.initial) };
  // What the server said of a deleted block with this id is not true of the new one.
  const blocks = Object.fromEntries(Object.entries(analysis.blocks).filter(([other]) => other !== id));
  setDraft({ selected: [id], fresh: [...fresh, id], analysis: { ...analysis, blocks } });
  const withIt = { ...file, blocks: [...file.blocks, block] };
  edit(() => withEndNamed(arrange?.(withIt, id) ?? withIt, id));
  suggestFor(id);
  return id;
}

export function changeBlock(id: string, change: (block: Block) => Partial<Block>, topic: string): void {
  edit((file) => ({ ...file, blocks: file.blocks.map((block) => (block.id === id ? { ...block, ...change(block) } : block)) }), `${id} ${topic}`);
}

/** Moves blocks and notes. */
export function moveBlocks(places: Map<string, Point>): void {
  const moved = <Thing>(thing: Thing, id: string) => (places.has(id) ? { ...thing, position: rounded(places.get(id)!) } : thing);
  const change = (file: WorkflowFile) => ({
    ...file,
    blocks: file.blocks.map((block) => moved(block, block.id)),
    notes: file.notes?.map((note, index) => moved(note, noteId(index))),
  });
  edit(change, `move ${[...places.keys()].join()}`);
}

/** Deletes blocks, notes and links by id. A block's links go with it. */
export function remove(ids: string[]): void {
  const now = draft();
  const gone = new Set(ids);
  const blocks = now.file.blocks.filter((block) => !gone.has(block.id));
  const links = now.file.links.filter((link) => ![link.from, link.to, linkId(now, link)].some((id) => gone.has(id)));
  const notes = now.file.notes?.filter((_, index) => !gone.has(noteId(index)));
  const isChanged = blocks.length < now.file.blocks.length || links.length < now.file.links.length || notes?.length !== now.file.notes?.length;
  if (isChanged) edit((file) => ({ ...file, blocks, links, notes }));
  setDraft({ selected: now.selected.filter((id) => !gone.has(id)) });
}

/** Leads a port to a block, or to nothing, in place of where it led before. */
export function setLink(from: string, port: string, to: string | null): void {
  const now = draft();
  const target = blockById(now.file, to);
  if (target && !targetsOf(now, from).includes(target)) {
    const why = kindOf(now, target).has_input ? "comes earlier, and a link cannot go back" : "is where a run begins, so nothing can lead to it";
    return tell(`“${nameOf(now, target)}” ${why}.`);
  }
  const others = now.file.links.filter((link) => link.from !== from || portOf(now, link) !== port);
  edit((file) => withEndNamed({ ...file, links: target ? [...others, { from, port, to: target.id }] : others }, to));
}

const rounded = ({ x, y }: Point) => ({ x: Math.round(x), y: Math.round(y) });
