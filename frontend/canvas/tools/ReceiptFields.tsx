import { Plus } from "lucide-react";
import { useRef } from "react";
import { flushSync } from "react-dom";

import { inWords } from "../graph/reading";
import { Field } from "../parts/Field";
import { type FormPart, inputNames, type Mistakes } from "./form";
import { mistakeNote } from "./SourceField";

const MAX_LENGTH = 200;
const ABOUT = "Under the reply, the customer is told what was changed and what was not. Left empty, the tool’s name is used.";
const ABOUT_CONFIRMING = "They see the words below and each input, with Confirm and Change. Where they cannot be asked, as on a schedule, an operator decides.";

/** How a change is named to the requester, and whether they confirm it. */
export function ReceiptFields({ form, set, mistakes }: FormPart & { mistakes: Mistakes }) {
  const box = useRef<HTMLInputElement>(null);
  const names = inputNames(form).filter((name) => !/[{}]/.test(name));

  function insert(name: string) {
    const start = box.current?.selectionStart ?? form.receipt.length;
    const head = `${form.receipt.slice(0, start)}{${name}}`;
    const receipt = head + form.receipt.slice(box.current?.selectionEnd ?? start);
    if (receipt.length > MAX_LENGTH) return box.current?.focus();
    flushSync(() => set({ receipt }));
    box.current?.focus();
    box.current?.setSelectionRange(head.length, head.length);
  }

  const buttons = names.length > 0 && (
    <div className="row inserts" role="group" aria-label="Inputs to insert">
      {names.map((name) => (
        <button key={name} type="button" className="button add" aria-label={`Insert ${inWords(name)}`} onClick={() => insert(name)}><Plus size={14} /> {inWords(name)}</button>
      ))}
    </div>
  );
  return (
    <>
      <label className="tick">
        <input type="checkbox" checked={form.confirm} onChange={({ target }) => set({ confirm: target.checked })} /> The customer confirms it first
      </label>
      {form.confirm && <p className="hint">{ABOUT_CONFIRMING}</p>}
      {(!form.no_receipt || form.confirm) && (
        <Field label="Words on the receipt" hint={ABOUT} notes={mistakeNote(mistakes.receipt)} invalid={!!mistakes.receipt}>
          {(wiring) => (
            <>
              <input {...wiring} ref={box} maxLength={MAX_LENGTH} placeholder="Refund of {amount} for order {order}" value={form.receipt} onChange={({ target }) => set({ receipt: target.value })} />
              {buttons}
            </>
          )}
        </Field>
      )}
      <label className="tick">
        <input type="checkbox" checked={form.no_receipt} onChange={({ target }) => set({ no_receipt: target.checked })} /> Leave it off the customer’s receipt
      </label>
    </>
  );
}
