import { Background, ReactFlow, useReactFlow } from "@xyflow/react";
import type { Edge, Node, NodeChange, OnConnectEnd, OnConnectStart, OnEdgesChange, OnNodeDrag, OnNodesChange, SelectionChange } from "@xyflow/react";
import { MousePointerClick } from "lucide-react";
import { type KeyboardEvent, useCallback, useMemo, useState } from "react";
import { useShallow } from "zustand/react/shallow";

import { DescribeOffer } from "../describe/Describe";
import { canSplice, isLoose, splice } from "../draft/adding";
import { moveBlocks, setLink } from "../draft/blocks";
import { draft, setDraft, useDraft } from "../draft/store";
import { problemsOf, targetsOf } from "../graph/reading";
import type { Point } from "../graph/types";
import { focusPanel } from "../panel/focus";
import { nodeTypes } from "./BlockNode";
import { edgesFor, nodeFor, notesFor, steadying, useSizes } from "./elements";
import { edgeTypes } from "./LinkEdge";
import { linkAt, outletOf } from "./pointing";
import { Toolbar } from "./Toolbar";
import { boardBox, framing, MIN_ZOOM, useSelectionInView } from "./useReveal";

const GRID: [number, number] = [10, 10];
const REACH: [[number, number], [number, number]] = [[-1e6, -1e6], [1e6, 1e6]];
const ADDS_TO_SELECTION = ["Shift", "Control", "Meta"];
const [steadyNodes, steadyEdges] = [steadying<Node>(), steadying<Edge>()];

function select(changes: SelectionChange[]): void {
  if (!changes.length) return;
  const selected = new Set(draft().selected);
  for (const change of changes) selected[change.selected ? "add" : "delete"](change.id);
  setDraft({ selected: [...selected] });
}

const placesIn = (changes: NodeChange[], dragging: boolean) =>
  new Map(changes.flatMap((change) => (change.type === "position" && change.position && !!change.dragging === dragging ? [[change.id, change.position] as const] : [])));

/** Enter on a block selects it, which React Flow does, and goes on to its settings. */
function openOnEnter({ key, shiftKey, target }: KeyboardEvent): void {
  if (key === "Enter" && !shiftKey && (target as Element).matches(".react-flow__node")) focusPanel("note");
}

function pointOf(event: MouseEvent | TouchEvent): Point {
  const { clientX: x = 0, clientY: y = 0 } = ("changedTouches" in event ? event.changedTouches[0] : event) ?? {};
  return { x, y };
}

const onEdgesChange: OnEdgesChange = (changes) => select(changes.getByType("select"));

/** A block that has no links yet can be dropped on one. */
const onNodeDrag: OnNodeDrag = (event, { id }, all) => {
  if (all.length > 1 || !isLoose(id)) return;
  const link = linkAt(pointOf(event));
  const overLink = canSplice(id, outletOf(link)) ? link : undefined;
  if (overLink !== draft().overLink) setDraft({ overLink });
};

const onNodeDragStop: OnNodeDrag = (_, { id }) => {
  const outlet = outletOf(draft().overLink);
  setDraft({ overLink: undefined });
  if (outlet) splice(id, outlet);
};

export function Board() {
  const picture = useDraft(useShallow(({ file, catalogue, analysis }) => ({ file, catalogue, analysis })));
  const selected = useDraft((now) => now.selected);
  const fresh = useDraft((now) => now.fresh);
  const [sizes, noteSizes] = useSizes();
  const [dragged, setDragged] = useState(new Map<string, Point>());
  const [targets, setTargets] = useState<Set<string> | null>(null);
  const overLink = useDraft((now) => now.overLink);
  const flow = useReactFlow();
  const onInit = useCallback(() => void flow.setViewport(framing(draft(), boardBox(), "readable")), [flow]);
  useSelectionInView();

  const resting = useMemo(() => {
    const blocks = picture.file.blocks.map((block) => {
      const node = nodeFor(picture, block, { problems: problemsOf(picture, block.id), quiet: fresh.includes(block.id) });
      return { ...node, className: targets ? (targets.has(block.id) ? "can-link" : "cannot-link") : undefined };
    });
    return steadyNodes([...blocks, ...notesFor(picture)].map((node) => ({ ...node, selected: selected.includes(node.id), measured: sizes.get(node.id) })));
  }, [picture, selected, fresh, sizes, targets]);
  const nodes = useMemo(() => (dragged.size ? resting.map((node) => (dragged.has(node.id) ? { ...node, position: dragged.get(node.id)! } : node)) : resting), [resting, dragged]);
  const edges = useMemo(
    () => steadyEdges(edgesFor(picture).map((edge) => ({ ...edge, selected: selected.includes(edge.id), className: edge.id === overLink ? "receiving" : undefined }))),
    [picture, selected, overLink],
  );

  const onNodesChange: OnNodesChange = useCallback((changes) => {
    noteSizes(changes);
    select(changes.getByType("select"));
    const [moving, dropped] = [placesIn(changes.toArray(), true), placesIn(changes.toArray(), false)];
    if (dropped.size) moveBlocks(dropped);
    if (moving.size || dropped.size) setDragged(moving);
  }, [noteSizes]);

  const onConnectStart: OnConnectStart = useCallback((_, { nodeId }) => setTargets(new Set(targetsOf(draft(), nodeId ?? "").map((block) => block.id))), []);
  const isValidConnection = useCallback(({ target }: { target: string }) => targets?.has(target) ?? true, [targets]);

  /** A link may be dropped anywhere on a block, not only on its inlet. */
  const onConnectEnd: OnConnectEnd = useCallback((event, { fromNode, fromHandle, toNode, toHandle }) => {
    setTargets(null);
    const point = pointOf(event);
    const under = document.elementFromPoint(point.x, point.y)?.closest<HTMLElement>(".react-flow__node-block");
    const to = under?.dataset.id ?? (toHandle?.type === "target" ? toNode?.id : undefined);
    if (fromNode && fromHandle?.id && to && to !== fromNode.id) setLink(fromNode.id, fromHandle.id, to);
  }, []);

  return (
    <section className="board" aria-label="Canvas" tabIndex={-1} onKeyDown={openOnEnter}>
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={nodeTypes}
        edgeTypes={edgeTypes}
        onNodesChange={onNodesChange}
        {...{ onEdgesChange, onNodeDrag, onNodeDragStop, onConnectStart, onConnectEnd, isValidConnection }}
        multiSelectionKeyCode={ADDS_TO_SELECTION}
        connectOnClick={false}
        deleteKeyCode={null}
        panActivationKeyCode={null}
        onInit={onInit}
        minZoom={MIN_ZOOM}
        maxZoom={1.6}
        nodeExtent={REACH}
        snapGrid={GRID}
        snapToGrid
        panOnScroll
        zoomOnDoubleClick={false}
      >
        <Background gap={20} size={1.5} />
      </ReactFlow>
      {resting.length === 0 && (
        <div className="board-hint empty">
          <MousePointerClick size={28} />
          <h2>Drag a Start block here</h2>
          <p>Or click it in the list. Then add an Agent and an End, and link them in that order.</p>
          <DescribeOffer />
        </div>
      )}
      <Toolbar />
    </section>
  );
}
