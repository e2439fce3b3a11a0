/** Work that the server does not have yet, kept in the browser so that it outlives the tab. Each tab has its own place. */
import type { WorkflowFile } from "../graph/types";
import { draft } from "./store";

/** `file` was made from `revision`. `unconfirmed` was sent on top of that, and may or may not have arrived. */
export type Kept = { revision: number; file: WorkflowFile; unconfirmed?: WorkflowFile };

const TAB = `${Date.now()} ${Math.random()}`;
const prefix = () => `handrail unsaved ${draft().key}`;
const ownPlace = () => `${prefix()} ${TAB}`;

/** Says whether it worked: the browser may be full, or set to store nothing. */
export function keep(work: Kept): boolean {
  try {
    localStorage.setItem(ownPlace(), JSON.stringify(work));
    return true;
  } catch {
    return false;
  }
}

/** What other tabs and earlier visits kept, each with its place. That of the tab opened last comes first. */
export function recall(): [string, Kept][] {
  try {
    const places = Object.keys(localStorage).filter((place) => place.startsWith(prefix()));
    return places.sort().reverse().map((place) => [place, JSON.parse(localStorage.getItem(place)!) as Kept]);
  } catch {
    return [];
  }
}

export function forget(place = ownPlace()): void {
  try {
    localStorage.removeItem(place);
  } catch {
    // Then nothing was stored either.
  }
}
