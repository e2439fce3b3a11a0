/** Where the + of each link goes: in its middle, or further along where another + is in the way. */
import type { Lane } from "./lanes";
import { inletAt, portAt } from "./layout";
import { blockById, portOf } from "./reading";
import type { Link, Picture, Point } from "./types";

const SHARES = [0.5, 0.25, 0.75, 0.15, 0.85];
const APART = 19;

/** The point at this share of a link's way, as board/LinkEdge.tsx draws it. A link that turns back is level halfway down. */
export function pointAlong(from: Point, to: Point, lane: Lane | undefined, share: number): Point {
  const part = (start: number, end: number, of: number) => start + (end - start) * of;
  if (to.x < from.x) return { x: part(from.x, to.x, share), y: (from.y + to.y) / 2 };
  if (lane && lane.from >= from.x && lane.to <= to.x) return { x: part(lane.from, lane.to, share), y: lane.y };
  return { x: part(from.x, to.x, 1.5 * share * (1 - share) + share ** 3), y: part(from.y, to.y, share * share * (3 - 2 * share)) };
}

export function plusesFor(picture: Picture, lanes: Map<Link, Lane>): Map<Link, number> {
  const taken: Point[] = [];
  const shares = new Map<Link, number>();
  for (const link of picture.file.links) {
    const [from, to] = [blockById(picture.file, link.from), blockById(picture.file, link.to)];
    if (!from || !to) continue;
    const [start, end] = [portAt(picture, from, portOf(picture, link)), inletAt(to)];
    const at = (share: number) => pointAlong(start, end, lanes.get(link), share);
    const isFree = ({ x, y }: Point) => taken.every((other) => (other.x - x) ** 2 + (other.y - y) ** 2 >= APART ** 2);
    const share = SHARES.find((candidate) => isFree(at(candidate))) ?? 0.5;
    taken.push(at(share));
    shares.set(link, share);
  }
  return shares;
}
