import { CopyPlus, Trash2, X } from "lucide-react";
import type { KeyboardEvent } from "react";

import { useCommands } from "../board/commands";
import { removeSelected } from "../board/keys";
import { nodeElement } from "../board/pointing";
import { changeBlock, setLink } from "../draft/blocks";
import { setSetting } from "../draft/settings";
import { setDraft, useDraft } from "../draft/store";
import { blockById, kindOf, linkFrom, nameOf, portsOf, targetsOf } from "../graph/reading";
import type { Block } from "../graph/types";
import { BlockIcon } from "../parts/BlockIcon";
import { Field } from "../parts/Field";
import { IconButton } from "../parts/IconButton";
import { ProblemNote } from "../parts/ProblemNote";
import { ToolRules } from "../tools/ToolRules";
import { SameNames } from "./SameNames";
import { SettingsForm } from "./SettingsForm";

export function BlockPanel({ block }: { block: Block }) {
  const now = useDraft();
  const { duplicate } = useCommands();
  const { id, settings = {} } = block;
  const kind = kindOf(now, block);
  const quiet = now.fresh.includes(id);
  const problems = now.analysis.problems.filter((problem) => problem.block === id);
  const declared = Object.keys(kind.settings.properties ?? {});
  const general = problems.filter((problem) => !declared.includes(problem.setting ?? ""));
  const strays = general.flatMap(({ setting }) => (setting && setting in settings ? setting : []));

  const set = (name: string, value: unknown) => setSetting(id, name, value);
  const dropStrays = () => changeBlock(id, () => ({ settings: Object.fromEntries(Object.entries(settings).filter(([name]) => !strays.includes(name))) }), "strays");
  const backToBlock = () => nodeElement(id)?.focus();
  const onKeyDown = (event: KeyboardEvent) => event.key === "Escape" && backToBlock();

  function close() {
    backToBlock();
    setDraft({ selected: [] });
  }

  return (
    <section className="panel open" aria-label="Settings" onKeyDown={onKeyDown}>
      <div className="panel-head">
        <BlockIcon name={kind.icon} />
        <input
          className="title-input"
          aria-label="Block name"
          maxLength={120}
          placeholder={kind.label}
          value={block.name ?? ""}
          onChange={({ target }) => changeBlock(id, () => ({ name: target.value }), "name")}
        />
        {!kind.single && <IconButton icon={CopyPlus} label="Duplicate block" onClick={duplicate} />}
        <IconButton icon={Trash2} label="Delete block" onClick={removeSelected} />
        <IconButton icon={X} label="Close settings" onClick={close} />
      </div>
      <div className="panel-body">
        <p className="hint">{kind.description}</p>
        {block.type === "end" && <SameNames end={block} />}
        <SettingsForm block={id} root={kind.settings} schema={kind.settings} values={settings} problems={problems} quiet={quiet} onChange={set} />
        <ToolRules block={id} />
        <div className="panel-links">
          <NextBlocks block={block} />
          {general.map((problem) => <ProblemNote key={problem.message} problem={problem} quiet={quiet} />)}
          {strays.length > 0 && <button type="button" className="button" onClick={dropStrays}>Remove the unknown settings</button>}
        </div>
      </div>
    </section>
  );
}

/** Links, for those who would rather not drag. */
function NextBlocks({ block }: { block: Block }) {
  const now = useDraft();
  const ports = portsOf(now, block);
  const targets = targetsOf(now, block.id);
  return ports.map((port) => {
    const linked = blockById(now.file, linkFrom(now, block.id, port.name)?.to);
    return (
      <Field key={port.name} label={ports.length > 1 ? `${port.label}: then go to` : "Then go to"}>
        {(wiring) => (
          <select {...wiring} value={linked?.id ?? ""} onChange={({ target }) => setLink(block.id, port.name, target.value || null)}>
            <option value="">Nothing yet</option>
            {[...new Set(linked ? [...targets, linked] : targets)].map((option) => <option key={option.id} value={option.id}>{nameOf(now, option)}</option>)}
          </select>
        )}
      </Field>
    );
  });
}
