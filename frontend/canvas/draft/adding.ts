/** Putting a block at a port. If a link leaves by that port, the block goes in the middle of it. */
import { BLOCK, freeSpot, GAP } from "../graph/layout";
import { blockById, kindOf, laterThan, linkFrom, linksFrom, linksTo, portsOf } from "../graph/reading";
import type { Block, BlockKind, Outlet, Point, WorkflowFile } from "../graph/types";
import { addBlock } from "./blocks";
import { draft, edit } from "./store";

const COLUMN = BLOCK.width + GAP.x;
const placeOf = (block?: Block): Point => block?.position ?? { x: 0, y: 0 };

export const fitsAfter = (kind: BlockKind, { from, port }: Outlet) => kind.has_input && (kind.ports.length > 0 || !linkFrom(draft(), from, port));

/** Links a block that has no links in at the port, and moves the later ones along to make room. */
function spliced(file: WorkflowFile, id: string, outlet: Outlet): WorkflowFile {
  const picture = { ...draft(), file };
  const old = linkFrom(picture, outlet.from, outlet.port);
  const [from, block, to] = [blockById(file, outlet.from), blockById(file, id), blockById(file, old?.to)];
  const onward = block && to ? portsOf(picture, block).slice(0, 1).map(({ name }) => ({ from: id, port: name, to: to.id })) : [];
  const links = [...file.links.filter((link) => link !== old), { ...outlet, to: id }, ...onward];

  const x = placeOf(from).x + COLUMN;
  const shift = to && placeOf(to).x > placeOf(from).x ? Math.max(0, x + COLUMN - placeOf(to).x) : 0;
  const later = to ? laterThan(file, to.id).add(to.id) : new Set();
  const moved = file.blocks.map((other) => (shift && later.has(other.id) ? { ...other, position: { ...placeOf(other), x: placeOf(other).x + shift } } : other));
  const others = { ...picture, file: { ...file, blocks: moved.filter((other) => other.id !== id) } };
  const position = freeSpot(others, { x, y: placeOf(shift ? to : from).y }, shift ? 10 : GAP.y);
  return { ...file, links, blocks: moved.map((other) => (other.id === id ? { ...other, position } : other)) };
}

export const addAfter = (kind: BlockKind, outlet: Outlet) => addBlock(kind, { x: 0, y: 0 }, (file, id) => spliced(file, id, outlet));

export const isLoose = (id: string) => !linksFrom(draft().file, id).length && !linksTo(draft().file, id).length;

export function canSplice(id: string, outlet: Outlet | undefined): boolean {
  const now = draft();
  const block = blockById(now.file, id);
  return !!block && !!outlet && fitsAfter(kindOf(now, block), outlet);
}

/** It shares its topic with the move that brought the block there, so that the two are undone together. */
export const splice = (id: string, outlet: Outlet) => edit((file) => spliced(file, id, outlet), `move ${id}`);
