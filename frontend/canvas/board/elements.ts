/** Our file, as React Flow's nodes and edges. Nothing is ever read back from these into the file. */
import type { Dimensions, Edge, Node, NodeChange } from "@xyflow/react";
import { useCallback, useState } from "react";

import { lanesFor } from "../graph/lanes";
import { plusesFor } from "../graph/pluses";
import { blockById, factsOf, kindOf, linkId, linksFrom, linksTo, nameOf, noteId, portOf, portsOf } from "../graph/reading";
import type { Block, Labelled, Picture, Problem } from "../graph/types";
import type { NoteNodeType } from "./NoteNode";

export type RunMark = "done" | "queued" | "running" | "waiting" | "failed" | "cancelled" | "unreached" | "items" | "outside";

export interface Stalls {
  block: string;
  words: string;
  /** The tool at which more than half of them stalled, if there is one. */
  tool: string;
  href: string;
  isWorst: boolean;
}

export type BlockNodeType = Node<{
  name: string;
  icon: string;
  summary: string;
  hasInput: boolean;
  ports: (Labelled & { linked: boolean })[];
  problems?: Problem[];
  quiet?: boolean;
  mark?: RunMark;
  stalls?: Stalls;
}>;

export function nodeFor(picture: Picture, block: Block, extra: Partial<BlockNodeType["data"]>): BlockNodeType {
  const kind = kindOf(picture, block);
  const name = nameOf(picture, block);
  const linked = new Set(linksFrom(picture.file, block.id).map((link) => portOf(picture, link)));
  const known = portsOf(picture, block);
  // A link is drawn even when its port is gone, so that it can be seen and deleted.
  const gone = [...linked].filter((port) => !known.some((knownPort) => knownPort.name === port)).map((port) => ({ name: port, label: port }));
  const ports = [...known, ...gone].map((port) => ({ ...port, linked: linked.has(port.name) }));
  const summary = factsOf(picture, block.id)?.summary || kind.description;
  const hasInput = kind.has_input || linksTo(picture.file, block.id).length > 0;
  return {
    id: block.id,
    type: "block",
    position: block.position ?? { x: 0, y: 0 },
    ariaLabel: `${name} block`,
    data: { name, icon: kind.icon, summary, hasInput, ports, ...extra },
  };
}

export const notesFor = ({ file }: Picture): NoteNodeType[] =>
  (file.notes ?? []).map(({ text, position }, index) => ({ id: noteId(index), type: "note", position, ariaLabel: `Note: ${text.slice(0, 80)}`, data: { text } }));

export function edgesFor(picture: Picture): Edge[] {
  const lanes = lanesFor(picture);
  const pluses = plusesFor(picture, lanes);
  const edges = picture.file.links.flatMap((link) => {
    const [from, to] = [blockById(picture.file, link.from), blockById(picture.file, link.to)];
    if (!from || !to) return [];
    const ports = portsOf(picture, from);
    const way = ports.length > 1 && ports.find(({ name }) => name === portOf(picture, link))?.label;
    const ariaLabel = `Link from ${nameOf(picture, from)}${way ? ` (${way})` : ""} to ${nameOf(picture, to)}`;
    return { id: linkId(picture, link), source: from.id, sourceHandle: portOf(picture, link), target: to.id, ariaLabel, data: { lane: lanes.get(link), plus: pluses.get(link) } };
  });
  return [...new Map(edges.map((edge) => [edge.id, edge])).values()];
}

/** Gives back the same object for whatever has not changed, and the same list if nothing has: React Flow then skips it. */
export function steadying<Item extends { id: string }>(): (items: Item[]) => Item[] {
  let known = new Map<string, { item: Item; text: string }>();
  let last: Item[] = [];
  return (items) => {
    known = new Map(items.map((item) => {
      const [text, before] = [JSON.stringify(item), known.get(item.id)];
      return [item.id, before?.text === text ? before : { item, text }];
    }));
    const steady = [...known.values()].map(({ item }) => item);
    if (steady.length !== last.length || steady.some((item, index) => item !== last[index])) last = steady;
    return last;
  };
}

/** React Flow hides a node that comes back to it without the size that it measured. */
export function useSizes() {
  const [sizes, setSizes] = useState(new Map<string, Dimensions>());
  const noteSizes = useCallback((changes: Iterable<NodeChange>) => {
    const measured = [...changes].flatMap((change) => (change.type === "dimensions" && change.dimensions ? [[change.id, change.dimensions] as const] : []));
    if (measured.length) setSizes((before) => new Map([...before, ...measured]));
  }, []);
  return [sizes, noteSizes] as const;
}
