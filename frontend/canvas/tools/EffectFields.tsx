import { useId } from "react";

import { inWords } from "../graph/reading";
import type { Effect } from "../graph/types";
import { Choice } from "../panel/Choice";
import { Field, Group } from "../parts/Field";
import { effectOf, type FormPart, inputNames, limitedMoney, type Mistakes } from "./form";
import { KINDS } from "./kinds";
import { useCurrencies } from "./MoneyFields";
import { ReceiptFields } from "./ReceiptFields";
import { mistakeNote } from "./SourceField";
import { EFFECTS } from "./words";

function Polling({ form, set }: FormPart) {
  return (
    <label className="tick">
      <input type="checkbox" checked={form.polling} onChange={({ target }) => set({ polling: target.checked })} /> May be checked again and again while waiting for something
    </label>
  );
}

function SafeToRepeat({ form, set }: FormPart) {
  const hint = useId();
  return (
    <div>
      <label className="tick">
        <input type="checkbox" aria-describedby={hint} checked={form.safe_to_repeat} onChange={({ target }) => set({ safe_to_repeat: target.checked })} /> Safe to repeat
      </label>
      <p id={hint} className="hint">Otherwise Handrail does not send an agent’s identical change twice in a conversation.</p>
    </div>
  );
}

/** Money in a fixed currency needs none. */
function LimitCurrency({ form, set, mistakes }: FormPart & { mistakes: Mistakes }) {
  const options = [{ value: "", label: limitedMoney(form) ? "Choose…" : "None" }, ...useCurrencies()];
  return (
    <Field label="Currency of the limit" hint="An amount in another one always needs approval." notes={mistakeNote(mistakes.currency)} invalid={!!mistakes.currency}>
      {(wiring) => <Choice {...{ wiring, options }} value={form.currency} onChange={(currency) => set({ currency: String(currency) })} />}
    </Field>
  );
}

export function EffectFields({ form, set, mistakes }: FormPart & { mistakes: Mistakes }) {
  const kind = KINDS[form.kind];
  if (kind.onlyReads) return kind.isNeverPolled ? null : <Polling {...{ form, set }} />;
  const currency = limitedMoney(form)?.currency;
  const options = [{ value: "", label: "Never" }, ...inputNames(form).map((name) => ({ value: name, label: inWords(name) }))];
  return (
    <>
      <Group label="Effect">
        <div className="row ticks">
          {Object.entries(EFFECTS).filter(([effect]) => effect !== "read" || !kind.onlyWrites).map(([effect, { label }]) => (
            <label key={effect} className="tick">
              <input type="radio" name="effect" checked={effectOf(form) === effect} onChange={() => set({ effect: effect as Effect })} /> {label}
            </label>
          ))}
        </div>
      </Group>
      {effectOf(form) === "read" && <Polling {...{ form, set }} />}
      {effectOf(form) !== "read" && (
        <label className="tick" title="An agent that knows when to ask goes on with such a change despite a small doubt.">
          <input type="checkbox" checked={form.can_be_undone} onChange={({ target }) => set({ can_be_undone: target.checked })} /> Can be undone
        </label>
      )}
      {effectOf(form) !== "read" && <SafeToRepeat {...{ form, set }} />}
      {effectOf(form) === "write" && (
        <div className="halves">
          <Field label="Needs approval when" notes={mistakeNote(mistakes.limited)} invalid={!!mistakes.limited}>
            {(wiring) =>
              kind.hasUnknownInputs ? (
                <input {...wiring} maxLength={120} placeholder="A field of that workflow, or empty for never" value={form.limited} onChange={({ target }) => set({ limited: target.value })} />
              ) : (
                <Choice {...{ wiring, options }} value={form.limited} onChange={(name) => set({ limited: String(name) })} />
              )
            }
          </Field>
          {form.limited && (
            <Field label={currency ? `Is over, in ${currency}` : "Is over"} hint="It counts the sum, in one conversation, that no person has approved." notes={mistakeNote(mistakes.amount)} invalid={!!mistakes.amount}>
              {(wiring) => <input {...wiring} inputMode="decimal" maxLength={30} placeholder="100" value={form.amount} onChange={({ target }) => set({ amount: target.value })} />}
            </Field>
          )}
          {form.limited && !currency && <LimitCurrency {...{ form, set, mistakes }} />}
        </div>
      )}
      {effectOf(form) !== "read" && <ReceiptFields {...{ form, set, mistakes }} />}
    </>
  );
}
