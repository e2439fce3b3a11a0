/** From the page's elements to blocks and links, and back. */
import { draft } from "../draft/store";
import { linkId, portOf } from "../graph/reading";
import type { Outlet, Point } from "../graph/types";

export const nodeElement = (id: string) => document.querySelector<HTMLElement>(`.board .react-flow__node[data-id="${CSS.escape(id)}"]`);

export const focusBoard = () => document.querySelector<HTMLElement>(".board")?.focus();

/** A new block is hidden, and so cannot take the focus, until it has been measured. */
export function focusNode(id: string, tries = 30): void {
  const before = document.activeElement;
  requestAnimationFrame(() => {
    if (document.activeElement !== before && document.activeElement !== document.body) return;
    const node = nodeElement(id);
    node?.focus({ preventScroll: true });
    if (document.activeElement !== node && tries) focusNode(id, tries - 1);
  });
}

export function outletOf(id: string | undefined): Outlet | undefined {
  const now = draft();
  const link = now.file.links.find((candidate) => linkId(now, candidate) === id);
  return link && { from: link.from, port: portOf(now, link) };
}

/** The id of the link at a point of the screen, even under a block that is being dragged. */
export const linkAt = ({ x, y }: Point) => document.elementsFromPoint(x, y).map((element) => element.closest<SVGElement>(".react-flow__edge")).find(Boolean)?.dataset.id;
