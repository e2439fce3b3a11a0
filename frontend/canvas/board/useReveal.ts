import { useReactFlow, useViewportStore, type Viewport } from "@xyflow/react";
import { useCallback, useEffect } from "react";

import { draft } from "../draft/store";
import { BLOCK, boxesOf } from "../graph/layout";
import { blockById, noteById } from "../graph/reading";
import type { Picture } from "../graph/types";

export const MIN_ZOOM = 0.05;
const MARGIN = 28;
/** Room for ports, for problems hung below a block, and for the toolbar. */
const FRAME = { side: 40, top: 32, bottom: 100 };
const READABLE = 0.8;
/** The least zoom at which each kind of view still shows the whole. Its outline, tidied or lit up, needs less than its words do. */
const MIN_ZOOM_BY_VIEW = { whole: 0, outline: 0.3, readable: 0.6 };

export const boardBox = () => document.querySelector(".board")?.getBoundingClientRect() ?? new DOMRect();

/** The view of the whole workflow. If that would be too small for what is wanted, the view is of its beginning. */
export function framing(picture: Picture, { width, height }: DOMRect, wanted: keyof typeof MIN_ZOOM_BY_VIEW): Viewport {
  const boxes = boxesOf(picture);
  if (!boxes.length) return { x: 0, y: 0, zoom: 1 };
  const [left, top] = [Math.min(...boxes.map(({ x }) => x)), Math.min(...boxes.map(({ y }) => y))];
  const [right, bottom] = [Math.max(...boxes.map(({ x }) => x + BLOCK.width)), Math.max(...boxes.map((box) => box.y + box.height))];
  const room = { x: width - 2 * FRAME.side, y: height - FRAME.top - FRAME.bottom };
  const zoom = Math.max(MIN_ZOOM, Math.min(1, room.x / (right - left), room.y / (bottom - top)));
  if (zoom >= MIN_ZOOM_BY_VIEW[wanted]) {
    return { zoom, x: (width - (left + right) * zoom) / 2, y: FRAME.top + (room.y - (top + bottom) * zoom) / 2 };
  }
  const first = picture.file.blocks.find((block) => block.type === "start")?.position ?? boxes[0]!;
  const fitsDown = (bottom - top) * READABLE <= room.y;
  const y = fitsDown ? FRAME.top + (room.y - (top + bottom) * READABLE) / 2 : Math.min(FRAME.top - top * READABLE, height / 2 - first.y * READABLE);
  return { zoom: READABLE, x: MARGIN - first.x * READABLE, y };
}

/** Gives a function that pans just far enough to bring a block or a note into view. */
export function useReveal() {
  const flow = useReactFlow();
  return useCallback((id: string) => {
    const position = (blockById(draft().file, id) ?? noteById(draft().file, id))?.position;
    if (!position) return;
    const { width, height } = boardBox();
    const { x, y, zoom } = flow.getViewport();
    const within = (offset: number, start: number, size: number, room: number) =>
      Math.max(MARGIN - start * zoom, Math.min(offset, room - MARGIN - (start + size) * zoom));
    void flow.setViewport({ x: within(x, position.x, BLOCK.width, width), y: within(y, position.y, BLOCK.height * 3, height), zoom });
  }, [flow]);
}

/** On a phone the settings take their room from the canvas, and would hide the block that they belong to. */
export function useSelectionInView(): void {
  const reveal = useReveal();
  const height = useViewportStore((view) => view.height);
  useEffect(() => reveal(draft().selected[0] ?? ""), [height, reveal]);
}
