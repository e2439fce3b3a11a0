/** The settings of a tool's money: in its inputs, in their parts, and in its reply. */
import { useState } from "react";

import { useDraft } from "../draft/store";
import { inWords } from "../graph/reading";
import type { MoneyValue, ValueKind } from "../graph/types";
import { Choice } from "../panel/Choice";
import { Field, Group } from "../parts/Field";
import { Rows } from "../parts/Rows";
import { type FormPart, inputNames, kindsOf, type Mistakes, partNames } from "./form";
import { mistakeNote } from "./SourceField";
import { isMoney, NEW_MONEY, UNITS } from "./valueKinds";

const FROM = "from:";
const CHOOSE = { value: "", label: "Choose…" };
const PART_KINDS = [{ value: "", label: "As imported" }, { value: "money", label: "Money" }, { value: "date", label: "Date" }];
const MAX_KINDS = 50;

export const useCurrencies = () => useDraft((now) => now.sources.currency)?.choices ?? [];

/** `sources` are the inputs that could name the currency. With none, it can be a part of the reply, which is typed. */
type Props = { money: MoneyValue; sources?: string[]; wasTried: boolean; onChange: (money: MoneyValue) => void };

export function MoneyFields({ money, sources, wasTried, onChange }: Props) {
  const { currency, currency_from: source, units } = money;
  const elsewhere = sources?.map((name) => ({ value: FROM + name, label: `The one in the input “${inWords(name)}”` })) ?? [{ value: FROM, label: "The one in the reply" }];
  const options = [CHOOSE, ...elsewhere, ...useCurrencies()];
  const chosen = source === undefined ? (currency ?? "") : FROM + (sources ? source : "");
  const choose = (value: string) => onChange({ kind: "money", units, ...(value.startsWith(FROM) ? { currency_from: value.slice(FROM.length) } : value && { currency: value }) });
  return (
    <div className="halves money-fields">
      <Field label="Currency" invalid={wasTried && !(chosen && options.some(({ value }) => value === chosen))}>
        {(wiring) => <Choice {...{ wiring, options }} value={chosen} onChange={(value) => choose(String(value))} />}
      </Field>
      <Field label="The system counts in" invalid={wasTried && !units}>
        {(wiring) => <Choice {...{ wiring }} options={units ? UNITS : [CHOOSE, ...UNITS]} value={units ?? ""} onChange={(value) => onChange({ ...money, units: value as MoneyValue["units"] })} />}
      </Field>
      {!sources && source !== undefined && (
        <Field label="Part that has the currency" invalid={wasTried && !source.trim()}>
          {(wiring) => <input {...wiring} maxLength={120} placeholder="currency" value={source} onChange={({ target }) => onChange({ ...money, currency_from: target.value })} />}
        </Field>
      )}
    </div>
  );
}

export const currencySources = (form: FormPart["form"], name: string) => inputNames(form).filter((other) => other !== name && !Object.hasOwn(kindsOf(form), other));

/** For what has no row under Inputs: an MCP tool's inputs, and the parts of an imported one. */
export function PartKinds({ form, set, mistakes }: FormPart & { mistakes: Mistakes }) {
  const [isOpen, setOpen] = useState(Object.keys(form.input_kinds).length > 0);
  const names = partNames(form);
  if (!names.length) return null;

  function change(name: string, kind?: ValueKind) {
    const others = Object.fromEntries(Object.entries(form.input_kinds).filter(([other]) => other !== name));
    set({ input_kinds: kind ? { ...others, [name]: kind } : others });
  }

  return (
    <details className="tool-extras" open={isOpen || !!mistakes.parts} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>Money and dates in the inputs</summary>
      {names.map((name) => {
        const kind = Object.hasOwn(form.input_kinds, name) ? form.input_kinds[name] : undefined;
        const label = name.split(".").map(inWords).join(" › ");
        return (
          <div key={name} role="group" aria-label={label}>
            <Field label={label}>
              {(wiring) => <Choice {...{ wiring }} options={PART_KINDS} value={isMoney(kind) ? "money" : (kind?.kind ?? "")} onChange={(picked) => change(name, picked === "money" ? NEW_MONEY : picked ? { kind: "date" } : undefined)} />}
            </Field>
            {isMoney(kind) && <MoneyFields money={kind} sources={currencySources(form, name)} wasTried={!!mistakes.parts} onChange={(money) => change(name, money)} />}
          </div>
        );
      })}
      {mistakeNote(mistakes.parts)}
    </details>
  );
}

export function ReplyMoney({ form: { replyMoney }, set, mistakes }: FormPart & { mistakes: Mistakes }) {
  const [isOpen, setOpen] = useState(replyMoney.length > 0);
  return (
    <details className="tool-extras" open={isOpen || !!mistakes.replyMoney} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>Money in the reply{replyMoney.length > 0 && ` (${replyMoney.length})`}</summary>
      <Group label="Amounts" hint="If the system replies in cents, name each amount here. Otherwise the agent may take 13000 for €13,000." notes={mistakeNote(mistakes.replyMoney)}>
        <Rows label="Amounts" boxed items={replyMoney} most={MAX_KINDS} blank={{ name: "", money: NEW_MONEY }} onChange={(rows) => set({ replyMoney: rows })}>
          {({ name, money }, change) => (
            <>
              <input aria-label="Name in the reply" aria-invalid={!!mistakes.replyMoney && !name.trim()} maxLength={120} placeholder="Its name, such as total or lines.price" value={name} onChange={({ target }) => change({ name: target.value, money })} />
              <MoneyFields {...{ money }} wasTried={!!mistakes.replyMoney} onChange={(changed) => change({ name, money: changed })} />
            </>
          )}
        </Rows>
      </Group>
    </details>
  );
}
