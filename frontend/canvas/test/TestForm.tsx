import { useEffect, useRef, useState } from "react";

import { useReveal } from "../board/useReveal";
import { save } from "../draft/autosave";
import { draft, setDraft, tell, useDraft } from "../draft/store";
import { focusPanel } from "../panel/focus";
import { ask, Fragment } from "./Fragment";

/** Start's fields, holding what was last tried. `onRun` gets the test to show. */
export function TestForm({ onRun }: { onRun: (run: number) => void }) {
  const url = useDraft((now) => now.urls.test);
  const start = useDraft((now) => JSON.stringify(now.file.blocks.find((block) => block.type === "start")?.settings));
  const [html, setHtml] = useState("");
  const [refusals, setRefusals] = useState(0);
  const place = useRef<HTMLDivElement>(null);
  const reveal = useReveal();

  useEffect(() => {
    let wanted = true;
    const load = async () => {
      await save();
      const answer = await ask(url);
      if ("trouble" in answer) tell(answer.trouble);
      else if (wanted && "html" in answer) setHtml(answer.html);
    };
    const timer = setTimeout(() => void load(), place.current?.querySelector("form") ? 600 : 0);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [url, start]);

  const isLoaded = html !== "";
  useEffect(() => {
    const form = place.current?.querySelector("form");
    form?.querySelector<HTMLElement>("input, textarea, select")?.focus();
    if (form?.dataset.latest) onRun(Number(form.dataset.latest));
  }, [isLoaded, onRun]);

  async function run(form: HTMLFormElement, fields: FormData) {
    if (!(await save())) return tell("Not tested, because your changes are not saved.");
    const problem = draft().analysis.problems.find((candidate) => candidate.blocking);
    if (problem) {
      setDraft({ fresh: [], selected: problem.block ? [problem.block] : [], toast: { words: `It cannot be tested yet. ${problem.message}` } });
      if (problem.block) reveal(problem.block);
      return problem.block ? focusPanel(problem.setting) : undefined;
    }
    const answer = await ask(url, fields);
    if ("trouble" in answer) return tell(answer.trouble);
    if ("html" in answer) {
      setRefusals(refusals + 1);
      return setHtml(answer.html);
    }
    for (const mistake of form.querySelectorAll<HTMLElement>("[role=alert]")) mistake.hidden = true;
    for (const field of form.querySelectorAll("[aria-invalid]")) field.removeAttribute("aria-invalid");
    setDraft({ selected: [] });
    onRun((answer.data as { run: number }).run);
  }

  return <div ref={place}>{isLoaded ? <Fragment key={refusals} html={html} onSend={run} /> : <span className="spinner" />}</div>;
}
