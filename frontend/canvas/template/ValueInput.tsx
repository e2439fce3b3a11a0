import { ChevronDown } from "lucide-react";
import { useState } from "react";

import { useDraft } from "../draft/store";
import { Dropdown } from "../parts/Dropdown";
import type { Wiring } from "../parts/Field";
import { ValueList } from "./ValueList";
import { describe, REFERENCE } from "./values";

type Props = { block: string; wiring: Wiring; value: string; onlyLists: boolean; empty?: string; onChange: (text: string) => void };

/** Exactly one value from an earlier block. */
export function ValueInput({ block, wiring, value, onlyLists, empty, onChange }: Props) {
  const [open, setOpen] = useState(false);
  const now = useDraft();
  const path = value.split(REFERENCE)[1];
  const chosen = path ? describe(now, path) : undefined;

  function pick(text: string) {
    setOpen(false);
    onChange(text);
    document.getElementById(wiring.id)?.focus();
  }

  const shown = chosen ? <span className={chosen.missing ? "chip missing" : "chip"}>{chosen.label}</span> : value || empty || (onlyLists ? "Choose a list…" : "Choose a value…");
  const described = { ...wiring, "aria-describedby": `${wiring.id}-value ${wiring["aria-describedby"]}` };
  return (
    <div className="value-input">
      <Dropdown {...{ open, setOpen }} wiring={described} className="button" button={<><span id={`${wiring.id}-value`}>{shown}</span><ChevronDown size={14} className="icon" /></>}>
        <ValueList {...{ block, onlyLists }} onPick={(picked) => pick(`{{${picked}}}`)} />
        {value && <button type="button" onClick={() => pick("")}>Leave it empty</button>}
      </Dropdown>
    </div>
  );
}
