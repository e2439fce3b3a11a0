/** Saves the draft soon after each edit, one request at a time, and never over another tab's work. */
import type { Boot, WorkflowFile } from "../graph/types";
import { forget, keep, type Kept, recall } from "./kept";
import { matchLinksToPorts, notePorts } from "./ports";
import { send } from "./server";
import { draft, edit, setDraft, tell, useDraft } from "./store";
import { applySuggestions } from "./suggestions";

const DEBOUNCE_MS = 400;
const RETRY_MS = 2500;

let saved: WorkflowFile;
/** Sent, with no reply. It is sent again before anything newer: the server knows a repeat, and sees no conflict in it. */
let unconfirmed: WorkflowFile | undefined;
let lastSetAside: WorkflowFile | undefined;
let running: Promise<boolean> | null = null;
let timer: number | undefined;

function saveIn(milliseconds: number): void {
  clearTimeout(timer);
  timer = setTimeout(() => void save(), milliseconds);
}

const keepWork = () => setDraft({ isKept: keep({ revision: draft().revision, file: draft().file, unconfirmed }) });

/** Has the server keep work under Versions, without making it the draft. Says whether it has it. */
async function setAside({ file, revision }: Kept): Promise<boolean> {
  return "reply" in (await send("PUT", draft().urls.draft, { file, revision, set_aside: true }));
}

/** The browser's copy goes only once the server has the work. */
async function setOwnWorkAside(): Promise<boolean> {
  keepWork();
  const work = draft();
  if (!(await setAside(work))) return false;
  lastSetAside = work.file;
  if (draft().file === work.file) forget();
  return true;
}

async function saveUntilCurrent(): Promise<boolean> {
  if (draft().saving.state === "stale") {
    if (draft().file !== lastSetAside) keepWork();
    return false;
  }
  while (unconfirmed || draft().file !== saved) {
    const { revision, urls } = draft();
    const file = (unconfirmed ??= draft().file);
    keepWork();
    const result = await send<Pick<Boot, "revision" | "analysis" | "changed">>("PUT", urls.draft, { file, revision });
    if ("failure" in result) {
      const { state } = result.failure;
      if (state === "stale") await setOwnWorkAside();
      setDraft({ saving: result.failure });
      if (state === "refused") unconfirmed = undefined;
      if (["offline", "signed-out"].includes(state) || draft().file !== file) saveIn(RETRY_MS);
      return false;
    }
    [saved, unconfirmed] = [file, undefined];
    const { reply } = result;
    setDraft({ revision: reply.revision, analysis: reply.analysis, changed: reply.changed });
    if (draft().file === file) {
      matchLinksToPorts();
      applySuggestions();
    }
  }
  forget();
  setDraft({ saving: { state: "saved" } });
  return true;
}

/** Saves now, and says whether the server has everything. */
export function save(): Promise<boolean> {
  clearTimeout(timer);
  if (running && unconfirmed) keepWork();
  running ??= saveUntilCurrent().finally(() => (running = null));
  return running;
}

/** Goes on from where an earlier visit was cut off. If the draft has changed since, the server refuses as ever. */
function resume(): void {
  const [latest, ...others] = recall();
  if (!latest) return;
  const [place, kept] = latest;
  unconfirmed = kept.unconfirmed;
  setDraft({ revision: kept.revision });
  edit(() => kept.file);
  if (keep(kept)) forget(place);
  for (const [other, work] of others) void setAside(work).then((isSetAside) => isSetAside && forget(other));
  tell(`Your unsaved changes from last time are back.${others.length ? " Those of another tab are kept under Versions." : ""}`);
}

const warn = (event: BeforeUnloadEvent) => draft().saving.state !== "saved" && event.preventDefault();

export async function setAsideAndReload(): Promise<void> {
  if (await setOwnWorkAside()) window.removeEventListener("beforeunload", warn);
  location.reload();
}

export function startAutosave(): void {
  saved = draft().file;
  notePorts();
  useDraft.subscribe((now, before) => {
    if (now.file === before.file) return;
    if (now.saving.state === "saved") setDraft({ saving: { state: "saving" } });
    // A new link changes which values are on offer, and the server's reply is what tells of those.
    saveIn(now.file.links === before.file.links ? DEBOUNCE_MS : 0);
  });
  resume();
  window.addEventListener("beforeunload", warn);
  window.addEventListener("pagehide", () => void save());
  document.addEventListener("visibilitychange", () => document.hidden && void save());
  // A link followed just after an edit waits for the save, so that nobody is warned needlessly.
  document.addEventListener("click", (event) => {
    const link = (event.target as Element).closest("a");
    if (!link || link.target || link.hash || event.ctrlKey || event.metaKey || event.shiftKey || draft().saving.state !== "saving") return;
    event.preventDefault();
    void save().then(() => location.assign(link.href));
  });
}
