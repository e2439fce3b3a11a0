import { noteId } from "../graph/reading";
import type { Point } from "../graph/types";
import { draft, edit, setDraft, tell } from "./store";

export const MAX_NOTES = 200;

export function addNote({ x, y }: Point): string | undefined {
  const { notes = [] } = draft().file;
  if (notes.length >= MAX_NOTES) return void tell(`A workflow holds at most ${MAX_NOTES} notes.`);
  edit((file) => ({ ...file, notes: [...notes, { text: "", position: { x: Math.round(x), y: Math.round(y) } }] }));
  setDraft({ selected: [noteId(notes.length)] });
  return noteId(notes.length);
}

export function writeNote(id: string, text: string): void {
  edit((file) => ({ ...file, notes: file.notes?.map((note, index) => (noteId(index) === id ? { ...note, text } : note)) }), id);
}
