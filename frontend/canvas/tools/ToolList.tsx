import { Pencil, Plus } from "lucide-react";

import { setDraft, useDraft } from "../draft/store";
import { count, inWords } from "../graph/reading";
import { IconButton } from "../parts/IconButton";
import { effectOf } from "./form";
import { KINDS } from "./kinds";
import { isMoney } from "./valueKinds";
import { EFFECTS, MAX_TOOLS } from "./words";

/** The workflow's tools; for an agent, each with a tick that says whether it may use it. */
export function ToolList({ agent, ticked = [], onChange }: { agent?: string; ticked?: string[]; onChange?: (names: string[]) => void }) {
  const tools = useDraft((now) => now.file.actions);
  const rules = useDraft((now) => now.analysis.rules);
  const gone = [...new Set(ticked)].filter((name) => !tools.some((tool) => tool.name === name));
  const Row = onChange ? "label" : "div";
  const tick = (name: string) =>
    onChange && (
      <input type="checkbox" checked={ticked.includes(name)} onChange={({ target }) => onChange(target.checked ? [...ticked, name] : ticked.filter((other) => other !== name))} />
    );

  return (
    <div className="rows">
      <ul className="tools">
        {tools.map(({ name, kind, effect: stated, approve_over: limit, input_kinds: kinds }) => {
          const effect = effectOf({ kind, effect: stated });
          const { icon: Icon, short } = EFFECTS[effect];
          const limited = limit && kinds?.[limit.input];
          const currency = limit?.currency ?? (isMoney(limited) ? limited.currency : undefined);
          const ruled = rules?.filter((rule) => rule.tool === name).length;
          return (
            <li key={name}>
              <Row>
                {tick(name)}
                <span>
                  <strong>{inWords(name)}</strong>
                  <small>{KINDS[kind].label} · <span data-effect={effect}><Icon size={12} className="icon" /> {short}</span>{limit && effect === "write" && ` · Approval over ${limit.amount} ${currency ?? ""}`}{ruled ? ` · ${count(ruled, "rule")}` : ""}</small>
                </span>
              </Row>
              <IconButton icon={Pencil} label={`Edit ${inWords(name)}`} onClick={() => setDraft({ openTool: { name } })} />
            </li>
          );
        })}
        {gone.map((name) => (
          <li key={name}><Row>{tick(name)}<span><strong>{inWords(name)}</strong><small>No longer exists</small></span></Row></li>
        ))}
      </ul>
      <button type="button" className="button add" disabled={tools.length >= MAX_TOOLS} onClick={() => setDraft({ openTool: { name: null, agent } })}>
        <Plus size={14} /> Add a tool
      </button>
    </div>
  );
}
