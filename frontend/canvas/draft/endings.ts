/** A workflow often has several Ends: telling them apart, and keeping their named values alike. */
import { blockById, earlierThan, kindOf, linkFrom, linksTo, nameOf, portOf, portsOf } from "../graph/reading";
import type { Block, Picture, WorkflowFile } from "../graph/types";
import { onlyReference, valuesFor } from "../template/values";
import { rowsIn } from "./following";
import { draft } from "./store";

/** "End: Not found", or where no one way out leads to it, "End after Notify". */
function nameByWay(picture: Picture, end: Block): string | undefined {
  const links = linksTo(picture.file, end.id);
  const from = blockById(picture.file, links[0]?.from);
  if (!from || links.some((link) => link.from !== from.id)) return undefined;
  const ports = portsOf(picture, from);
  const port = links.length === 1 && ports.length > 1 && ports.find(({ name }) => name === portOf(picture, links[0]!));
  const { label } = kindOf(picture, end);
  return (port ? `${label}: ${port.label}` : `${label} after ${nameOf(picture, from)}`).slice(0, 110);
}

/** Names this End for the way to it, unless it is the first End or the builder has named it. */
export function withEndNamed(file: WorkflowFile, id: string | null): WorkflowFile {
  const [now, end] = [draft(), blockById(file, id)];
  if (end?.type !== "end" || !end.name) return file;
  const plain = end.name.replace(/ \d+$/, "");
  const old = nameByWay(now, end);
  if (plain !== kindOf(now, end).label && plain !== old && end.name !== old) return file;
  const wanted = nameByWay({ ...now, file }, end);
  if (!wanted) return file;
  let [name, number] = [wanted, 1];
  while (file.blocks.some((other) => other !== end && other.name === name)) name = `${wanted} ${++number}`;
  return { ...file, blocks: file.blocks.map((block) => (block === end ? { ...block, name } : block)) };
}

/** The For each whose items this block works on. */
function loopOf(picture: Picture, id: string): string | undefined {
  const earlier = earlierThan(picture.file, id);
  return [...earlier].find((earlierId) => {
    const block = blockById(picture.file, earlierId);
    const port = block && kindOf(picture, block).item_port;
    const first = port && linkFrom(picture, earlierId, port)?.to;
    return first && (first === id || earlier.has(first));
  });
}

const partsOf = ({ settings }: Block) => (settings?.gives === "fields" ? rowsIn(settings.fields).filter(({ name }) => name?.trim()) : []);

/** Another End of the same For each that gives names which this one lacks. */
export function modelFor(picture: Picture, end: Block): Block | undefined {
  const [names, loop] = [partsOf(end).map(({ name }) => name), loopOf(picture, end.id)];
  const hasMore = (other: Block) => other.type === "end" && partsOf(other).some(({ name }) => !names.includes(name));
  return loop ? picture.file.blocks.find((other) => hasMore(other) && loopOf(picture, other.id) === loop) : undefined;
}

/** The other's names in its order, then this End's own. A value comes along only if it is one that this End can pick. */
export function partsLike(model: Block, end: Block) {
  const own = rowsIn(end.settings?.fields).filter(({ name, value }) => name || value);
  const offered = valuesFor(draft(), end.id).map(({ path }) => path);
  const copied = partsOf(model).map(({ name = "", value = "" }) => own.find((row) => row.name === name) ?? { name, value: offered.includes(onlyReference(value) ?? "") ? value : "" });
  return [...copied, ...own.filter((row) => !copied.includes(row))];
}
