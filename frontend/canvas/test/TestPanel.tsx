/** Under the canvas, so that a block's settings stay in reach while its input and output are on show. */
import { useReactFlow, useViewportStore } from "@xyflow/react";
import { BookmarkPlus, FlaskConical, Square, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";

import { boardBox, framing } from "../board/useReveal";
import { send } from "../draft/server";
import { draft, tell, useDraft } from "../draft/store";
import { IconButton } from "../parts/IconButton";
import { Decision } from "./Decision";
import { ask, Fragment } from "./Fragment";
import { Steps } from "./Steps";
import { setTest, type TestRun, useTest } from "./store";
import { TestForm } from "./TestForm";

const BUSY_MS = 500;
const WAITING_MS = 2500;
const MAX_POLL_MS = 4000;

export function TestPanel() {
  return useTest((now) => now.open) ? <OpenPanel /> : null;
}

/** Keeps the store's run current, and returns whether that works. A change of `nudge` asks again at once. */
function useWatching(url: string | null, nudge: string): string {
  const [trouble, setTrouble] = useState("");
  useEffect(() => {
    if (!url) return;
    let wanted = true;
    let timer: number | undefined;
    const look = async () => {
      const began = performance.now();
      const answer = await ask(url);
      if (!wanted) return;
      const run = "data" in answer ? (answer.data as TestRun) : null;
      setTrouble("trouble" in answer ? answer.trouble : "");
      if (run) setTest({ run });
      // A run with hundreds of items is slow to read, and watching must not take the server from running it.
      const pause = Math.max(run?.busy ? BUSY_MS : WAITING_MS, Math.min(4 * (performance.now() - began), MAX_POLL_MS));
      if (!run?.ended) timer = setTimeout(() => void look(), pause);
    };
    void look();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [url, nudge]);
  return trouble;
}

/** The panel takes its room from the canvas, so the workflow is fitted into what is left, once that is measured, until it closes. */
function useRoomMade(): void {
  const flow = useReactFlow();
  const height = useViewportStore((view) => view.height);
  const before = useRef<number | null>(height);
  useEffect(() => {
    if (before.current === null || before.current === height) return;
    before.current = null;
    void flow.setViewport(framing(draft(), boardBox(), "outline"));
  }, [flow, height]);
  useEffect(() => {
    const view = flow.getViewport();
    return () => void flow.setViewport(view);
  }, [flow]);
}

const ofRun = (route: "run_page" | "run_cancel" | "run_save_case", run: number) => draft().urls[route].replace("/0/", `/${run}/`);

async function saveCase(run: number): Promise<void> {
  const result = await send<{ name: string }>("POST", ofRun("run_save_case", run), {});
  tell("failure" in result ? result.failure.detail : "Saved as a test case. It is run again before each publishing.");
}

function OpenPanel() {
  const url = useDraft((now) => now.urls.test);
  const revision = useDraft((now) => now.revision);
  const block = useDraft((now) => now.selected.find((id) => now.file.blocks.some((candidate) => candidate.id === id)));
  const [id, setId] = useState<number | null>(null);
  const [items, setItems] = useState<Record<string, number>>({});
  const [nudges, setNudges] = useState(0);
  const nudge = () => setNudges((before) => before + 1);
  const query = new URLSearchParams([["block", block ?? ""], ...Object.values(items).map((item) => ["item", String(item)])]);
  const trouble = useWatching(id ? `${url}${id}/?${query.toString()}` : null, `${revision} ${nudges}`);
  const run = useTest((now) => (now.run?.run === id ? now.run : null));
  useRoomMade();
  const shown = run?.steps.find((step) => step.block === block);

  return (
    <section className="test-panel" aria-label="Test">
      <div className="test-head">
        <h2>Test the draft</h2>
        <div role="status" aria-live={run?.busy ? "off" : "polite"}>{trouble ? <span className="field-error">{trouble}</span> : run && <Fragment className="row" html={run.summary} />}</div>
        {run && !run.ended && (
          <button type="button" className="button quiet" onClick={() => void ask(ofRun("run_cancel", run.run), new FormData()).then(nudge)}><Square size={13} /> Stop</button>
        )}
        {run && !run.busy && <button type="button" className="button quiet" onClick={() => void saveCase(run.run)}><BookmarkPlus size={15} /> Save as a test case</button>}
        {run && <a className="button quiet" href={ofRun("run_page", run.run)} target="_blank">Open the run</a>}
        <IconButton icon={X} label="Close the test" onClick={() => setTest({ open: false, run: null })} />
      </div>
      <div className="test-body">
        <TestForm onRun={setId} />
        {run ? (
          <>
            <Steps steps={run.steps} shown={block} chooseItem={(each, item) => setItems({ ...items, [each]: item })} />
            <div className="test-detail stack" role="group" aria-label="Input and output" tabIndex={0}>
              {run.waiting && (!shown || shown.mark !== "done") && <Decision key={run.waiting.key} url={run.waiting.url} count={run.waiting.count} onDecided={nudge} />}
              <Fragment className="stack tight" html={run.detail} />
            </div>
          </>
        ) : (
          <div className="empty">
            {id ? <span className="spinner" /> : <FlaskConical size={24} />}
            <p>{id ? "Opening the test…" : "Run a test to light up its path. Then select any block to see what went in and what came out."}</p>
          </div>
        )}
      </div>
    </section>
  );
}
