/** Blocks as text, so that the system's clipboard can carry them to another tab or workflow. */
import { BLOCK, boxesOf, GAP } from "../graph/layout";
import { blockById, count, kindOf, nameOf, noteId } from "../graph/reading";
import type { Action, Block, Link, Note, Point } from "../graph/types";
import { isObject } from "../panel/schema";
import { withReferences } from "../template/rewriting";
import { MAX_BLOCKS } from "./blocks";
import { MAX_NOTES } from "./notes";
import { draft, edit, setDraft, tell } from "./store";
import { withTools } from "./tools";

type Clip = { blocks: (Block & { position: Point })[]; links: Link[]; actions: Action[]; notes: Note[] };

const MARK = "handrail_blocks";
const MAX_TOOLS = 128;

/** The selected blocks and notes, the links among them and the tools that they use. */
export function copySelected(): string | undefined {
  const { file, selected } = draft();
  const chosen = new Set(selected);
  const blocks = file.blocks.filter(({ id }) => chosen.has(id));
  const notes = (file.notes ?? []).filter((_, index) => chosen.has(noteId(index)));
  if (!blocks.length && !notes.length) return undefined;
  const used: string[] = [];
  for (const block of blocks) withTools(block, (names) => (used.push(...names), names));
  const links = file.links.filter((link) => chosen.has(link.from) && chosen.has(link.to));
  return JSON.stringify({ [MARK]: 1, blocks, links, notes, actions: file.actions.filter(({ name }) => used.includes(name)) });
}

function read(text: string): Clip | undefined {
  const has = (value: unknown, type: string, ...keys: string[]) => isObject(value) && keys.every((key) => typeof value[key] === type);
  const isPlaced = (item: { position: unknown }) => has(item.position, "number", "x", "y");
  try {
    const clip = JSON.parse(text) as Clip & { [MARK]: unknown };
    const isSound =
      clip[MARK] === 1 &&
      clip.blocks.every((block) => has({ name: "", ...block }, "string", "id", "type", "name") && isPlaced(block) && isObject(block.settings ?? {})) &&
      clip.links.every((link) => has(link, "string", "from", "to")) &&
      clip.actions.every((action) => has(action, "string", "name", "kind", "effect")) &&
      clip.notes.every((note) => has(note, "string", "text") && isPlaced(note));
    return isSound ? clip : undefined;
  } catch {
    return undefined;
  }
}

/** `wanted`, or else it with the lowest number that is free. The result is added to `taken`. */
function claim(wanted: string, taken: Set<string>, joiner: string): string {
  const stem = wanted.replace(/[ _]\d+$/, "").slice(0, 58);
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${stem}${joiner}${number}`;
  taken.add(name);
  return name;
}

const inOrder = (value: unknown) => JSON.stringify(value, (_, part: unknown) => (isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => a.localeCompare(b))) : part));

/** A tool that is already here is shared. Another tool's name is not: the newcomer gets a number. */
function toolsFor(clip: Clip): { added: Action[]; names: Map<string, string> } {
  const { actions } = draft().file;
  const taken = new Set(actions.map(({ name }) => name));
  const added: Action[] = [];
  const names = new Map<string, string>();
  for (const tool of clip.actions) {
    const same = actions.find((action) => action.name.replace(/_\d+$/, "") === tool.name.replace(/_\d+$/, "") && inOrder({ ...action, name: tool.name }) === inOrder(tool));
    const name = same?.name ?? claim(tool.name, taken, "_");
    if (!same) added.push({ ...tool, name });
    names.set(tool.name, name);
  }
  return { added, names };
}

/** How far down the pasted things must go to cover nothing. */
function dropFor(blocks: Block[], notes: Note[]): number {
  const now = draft();
  const [here, coming] = [boxesOf(now), boxesOf({ ...now, file: { ...now.file, blocks, notes } })];
  const clashes = coming.flatMap((pasted) =>
    here.filter((box) => Math.abs(box.x - pasted.x) < BLOCK.width).map((box) => [box.y - pasted.y - pasted.height - 20, box.y + box.height + GAP.y - pasted.y] as const),
  );
  return clashes.sort(([a], [b]) => a - b).reduce((drop, [from, to]) => (from < drop ? Math.max(drop, to) : drop), 0);
}

/** Gives the ids of what it added. References among the pasted blocks follow them; others stay as they were. */
export function paste(text: string): string[] {
  const now = draft();
  const { file } = now;
  const clip = read(text);
  const refuse = (words: string) => (tell(words), []);
  if (!clip) return refuse("There are no blocks to paste. Select some and copy them first.");
  const twinOf = (block: Block) => (kindOf(now, block).single ? file.blocks.find(({ type }) => type === block.type) : undefined);
  const coming = clip.blocks.filter((block) => !twinOf(block));
  const [tools, notes] = [toolsFor(clip), file.notes ?? []];
  if (!coming.length && !clip.notes.length) return refuse("A workflow has only one Start block.");
  const limits = [[file.blocks.length + coming.length, MAX_BLOCKS, "block"], [file.actions.length + tools.added.length, MAX_TOOLS, "tool"], [notes.length + clip.notes.length, MAX_NOTES, "note"]] as const;
  for (const [total, most, thing] of limits) if (total > most) return refuse(`Nothing was pasted: a workflow holds at most ${count(most, thing)}.`);

  // An id that the pasted blocks refer to, without bringing its block, must not fall to one of them.
  const takenIds = new Set(file.blocks.map(({ id }) => id));
  const sourceOf = (path: string) => path.slice(0, path.indexOf("."));
  const brought = new Set(clip.blocks.map(({ id }) => id));
  for (const block of coming) withReferences(block.settings ?? {}, (path) => (brought.has(sourceOf(path)) || takenIds.add(sourceOf(path)), path));
  const ids = new Map(clip.blocks.map((block) => [block.id, twinOf(block)?.id ?? claim(block.id, takenIds, "_")]));
  const follow = (path: string) => (ids.get(sourceOf(path)) ?? sourceOf(path)) + path.slice(path.indexOf("."));

  const takenNames = new Set(file.blocks.map((block) => nameOf(now, block)));
  const drop = dropFor(coming, clip.notes);
  const lowered = ({ x, y }: Point) => ({ x, y: y + drop });
  const blocks = coming.map((block) => {
    const name = claim(nameOf(now, block), takenNames, " ");
    const copy = { id: ids.get(block.id)!, type: block.type, name, position: lowered(block.position), settings: withReferences(block.settings ?? {}, follow) };
    return withTools(copy, (names) => names.map((toolName) => tools.names.get(toolName) ?? toolName));
  });
  const isNew = (id: string) => ids.has(id) && !blockById(file, ids.get(id));
  const links = clip.links.filter((link) => isNew(link.from) && isNew(link.to)).map((link) => ({ port: link.port, from: ids.get(link.from)!, to: ids.get(link.to)! }));
  edit(() => ({
    ...file,
    actions: [...file.actions, ...tools.added],
    blocks: [...file.blocks, ...blocks],
    links: [...file.links, ...links],
    notes: [...notes, ...clip.notes.map((note) => ({ text: note.text, position: lowered(note.position) }))],
  }));
  const selected = [...blocks.map(({ id }) => id), ...clip.notes.map((_, index) => noteId(notes.length + index))];
  setDraft({ selected });
  return selected;
}

/** For a button, which has no copy event to fill. */
export async function copyToClipboard(): Promise<void> {
  try {
    await navigator.clipboard.writeText(copySelected() ?? "");
    tell("Copied. Paste it on any workflow’s canvas, with Ctrl or ⌘ and V.");
  } catch {
    tell("This browser does not let the button copy. Press Ctrl or ⌘ and C.");
  }
}
