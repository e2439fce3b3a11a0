/** The draft being edited, with its undo history. */
import { create } from "zustand";

import { placed } from "../graph/layout";
import type { Boot, Outlet, WorkflowFile } from "../graph/types";
import type { Failure } from "./server";

export type Saving = { state: "saved" | "saving" } | Failure;

type Draft = Boot & {
  past: WorkflowFile[];
  future: WorkflowFile[];
  /** Ids of blocks, notes and links. */
  selected: string[];
  /** The port at which the small palette is open. */
  adding: Outlet | null;
  /** The link over which a block is being dragged. */
  overLink: string | undefined;
  showsShortcuts: boolean;
  /** Blocks added since the last try at publishing: their problems are shown as things to do. */
  fresh: string[];
  saving: Saving;
  /** Whether this browser holds a copy of what is not saved. */
  isKept: boolean;
  toast: { words: string; offersRun?: boolean } | null;
  /** The tool in the dialog (a new one has no name), and the agent that it was opened from. */
  openTool: { name: string | null; agent?: string } | null;
};

const MAX_UNDOS = 200;
const SAME_EDIT_MS = 1500;
let lastEdit = { topic: "", at: 0 };

export const useDraft = create<Draft>(() => ({}) as Draft);
export const draft = useDraft.getState;
export const setDraft = useDraft.setState;

export function openDraft(boot: Boot): void {
  const unedited = { past: [], future: [], selected: [], fresh: [], toast: null, openTool: null, adding: null, overLink: undefined, showsShortcuts: false, isKept: false };
  setDraft({ ...boot, ...unedited, file: placed(boot), saving: { state: "saved" } });
}

/** Changes the file. Quick edits on one `topic`, such as typing in a field, are undone together. */
export function edit(change: (file: WorkflowFile) => WorkflowFile, topic = ""): void {
  const { file, past } = draft();
  const continues = topic !== "" && topic === lastEdit.topic && Date.now() - lastEdit.at < SAME_EDIT_MS;
  lastEdit = { topic, at: Date.now() };
  setDraft({ file: change(file), past: continues ? past : [...past, file].slice(-MAX_UNDOS), future: [] });
}

export function undo(): void {
  const { file, past, future } = draft();
  const earlier = past.at(-1);
  lastEdit.topic = "";
  if (earlier) setDraft({ file: earlier, past: past.slice(0, -1), future: [...future, file] });
}

export function redo(): void {
  const { file, past, future } = draft();
  const later = future.at(-1);
  lastEdit.topic = "";
  if (later) setDraft({ file: later, past: [...past, file], future: future.slice(0, -1) });
}

export const tell = (words: string) => setDraft({ toast: { words } });
