import { X } from "lucide-react";
import { type SyntheticEvent, useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";

import { setDraft, useDraft } from "../draft/store";
import { addTools, removeTool, replaceTool } from "../draft/tools";
import { inWords } from "../graph/reading";
import type { Action } from "../graph/types";
import { IconButton } from "../parts/IconButton";
import { ProblemNote } from "../parts/ProblemNote";
import { valuesForTool } from "../template/values";
import { mistakesIn, toForm, type ToolForm, toTool } from "./form";
import { Frame } from "./Frame";
import { FromCurl } from "./FromCurl";
import { FromMcp } from "./FromMcp";
import { FromOpenApi } from "./FromOpenApi";
import { KINDS, type Way } from "./kinds";
import { withSuggestions } from "./suggest";
import { ToolFields } from "./ToolFields";
import { ToolRules } from "./ToolRules";
import { unusedName } from "./words";

const WORDED = ["name", "description", "effect"];

export function ToolDialog({ name, agent }: { name: string | null; agent?: string }) {
  const now = useDraft();
  const { file, analysis } = now;
  const dialog = useRef<HTMLDialogElement>(null);
  const [before] = useState(file.actions.find((tool) => tool.name === name));
  const [way, setWay] = useState<Way | undefined>(before?.kind);
  const [form, setForm] = useState(toForm(before ?? { name: "", kind: "http", effect: "write" }));
  const [chosen, setChosen] = useState(new Set(before ? WORDED : []));
  const [isEdited, setEdited] = useState(false);
  const [wasTried, setTried] = useState(false);
  const [notes, setNotes] = useState<string[]>([]);
  const tool = toTool(form, before);
  const mistakes = mistakesIn(form, tool, file.actions.filter((other) => other.name !== name));
  const problems = new Map(analysis.problems.filter((problem) => name && problem.action === name && !isEdited).map((problem) => [problem.message, problem]));
  const close = () => dialog.current?.close();
  const focus = (selector: string) => dialog.current?.querySelector<HTMLElement>(selector)?.focus();

  useEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("input, select")?.focus();
  }, []);

  function set(change: Partial<ToolForm>) {
    const all = new Set([...chosen, ...Object.keys(change)]);
    setChosen(all);
    setEdited(true);
    setForm(withSuggestions(form, change, all));
  }

  function choose(picked: Way) {
    setWay(picked);
    setTried(false);
    if (picked !== "curl" && picked !== "openapi") setForm(withSuggestions(form, { kind: picked }, chosen));
  }

  function onRead(read: Action, told: string[]) {
    flushSync(() => {
      setForm(toForm({ ...read, name: unusedName(read.name, file.actions.map((other) => other.name)) }));
      setChosen(new Set(["name", "description"]));
      setEdited(true);
      setNotes(told);
      setWay("http");
    });
    focus("form input");
  }

  function onAdd(tools: Action[]) {
    const taken = file.actions.map((other) => other.name);
    const named = tools.map((added) => {
      const free = unusedName(added.name, taken);
      taken.push(free);
      return { ...added, name: free };
    });
    addTools(named, agent);
    close();
  }

  function onSave() {
    flushSync(() => setTried(true));
    if (Object.keys(mistakes).length) return focus('[aria-invalid="true"]');
    if (!before) return onAdd([tool]);
    replaceTool(before.name, tool);
    close();
  }

  function leave(event?: SyntheticEvent) {
    if (event && event.target !== dialog.current) return; // a file chooser that was closed
    event?.preventDefault();
    if (!isEdited || confirm("Close without saving this tool?")) close();
  }

  function onRemove() {
    if (!before) return;
    removeTool(before.name);
    setDraft({ toast: { words: `“${inWords(before.name)}” was removed from every agent. Undo brings it back.` } });
    close();
  }

  function step() {
    if (!way) return <Frame />;
    if (way === "curl") return <FromCurl {...{ onRead }} />;
    if (way === "openapi") return <FromOpenApi {...{ onAdd }} />;
    if (way === "mcp" && !before) return <FromMcp {...{ form, set, onAdd }} />;
    return (
      <Frame action="Save tool" onSubmit={onSave} extra={before && <button type="button" className="button danger" onClick={onRemove}>Remove tool</button>}>
        {[...problems].map(([message, problem]) => <ProblemNote key={message} problem={problem} />)}
        {way === "http" && notes.map((note) => <p key={note} className="notice warn">{note}</p>)}
        {name && <ToolRules tool={name} />}
        <ToolFields {...{ form, set }} values={valuesForTool(now, name, agent)} mistakes={wasTried ? mistakes : {}} />
      </Frame>
    );
  }

  return (
    <dialog ref={dialog} className="tool-dialog" aria-labelledby="tool-title" onCancel={leave} onClose={() => setDraft({ openTool: null })}>
      <div className="panel-head">
        <h2 id="tool-title">{before ? `Edit tool: ${KINDS[before.kind].label}` : "Add a tool"}</h2>
        <IconButton icon={X} label="Close" onClick={() => leave()} />
      </div>
      <div className="tool-body">
        {!before && (
          <fieldset className="kinds-choice" data-chosen={way}>
            <legend>What should the agent be able to do?</legend>
            <div className="kinds">
              {Object.entries(KINDS).map(([kind, { icon: Icon, label, about }]) => (
                <label key={kind}>
                  <Icon size={18} />
                  <span><strong>{label}</strong><small>{about}</small></span>
                  <input type="radio" name="kind" checked={way === kind} onChange={() => choose(kind as Way)} />
                </label>
              ))}
            </div>
          </fieldset>
        )}
        {step()}
      </div>
    </dialog>
  );
}
