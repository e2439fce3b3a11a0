/** Who fills in each of a tool's inputs, and whose rows or documents it reaches. */
import { useState } from "react";

import { useDraft } from "../draft/store";
import { inWords } from "../graph/reading";
import type { Owner } from "../graph/types";
import { Field, Group } from "../parts/Field";
import { onlyReference, type Value } from "../template/values";
import { fixableNames, type FormPart, type Mistakes } from "./form";
import { mistakeNote } from "./SourceField";

/** `values` are those of the run that every block with this tool can use. */
export type FilledPart = FormPart & { mistakes: Mistakes; values: Value[] };
type FillProps = { label: string; unset?: string; value: unknown; values: Value[]; wasTried: boolean; onChange: (value: unknown) => void };

const TYPED = "typed";
const NOT_AN_IDENTITY = "Anyone can type anything here, so it does not say who is asking.";

/** A choice of `unset`, a typed value, or one of the run's values. */
function FilledBy({ label, unset, value, values, wasTried, onChange }: FillProps) {
  const start = useDraft((now) => now.file.blocks.find(({ type }) => type === "start")?.id);
  const text = value === undefined || typeof value === "string" ? value : JSON.stringify(value);
  const path = text && onlyReference(text);
  const [isTyping, setTyping] = useState(false);
  const picked = isTyping ? undefined : values.find((candidate) => candidate.path === path);
  const chosen = text === undefined ? "" : (picked?.path ?? TYPED);

  function choose(choice: string) {
    setTyping(choice === TYPED);
    onChange(choice === TYPED ? "" : choice ? `{{${choice}}}` : undefined);
  }

  return (
    <Field label={label} hint={picked && picked.source === start && NOT_AN_IDENTITY}>
      {(wiring) => (
        <>
          <select {...wiring} value={chosen} onChange={({ target }) => choose(target.value)}>
            {unset && <option value="">{unset}</option>}
            <option value={TYPED}>A fixed value</option>
            <optgroup label="From the run">{values.map((option) => <option key={option.path} value={option.path}>{option.label}</option>)}</optgroup>
          </select>
          {chosen === TYPED && <input aria-label={`Fixed value: ${label}`} aria-invalid={wasTried && !text?.trim()} maxLength={2000} value={text} onChange={({ target }) => onChange(target.value)} />}
        </>
      )}
    </Field>
  );
}

export function FixedFields({ form, set, mistakes, values }: FilledPart) {
  const names = fixableNames(form);
  if (!names.length) return null;
  const fix = (name: string, value: unknown) => set({ fixed: { ...form.fixed, [name]: value } });
  return (
    <Group label="Who fills in each input" hint="The agent neither sees nor sets one that Handrail fills in. If its value is missing, the tool is not called." notes={mistakeNote(mistakes.fixed)}>
      <div className="halves">
        {names.map((name) => (
          <FilledBy key={name} label={`“${name.split(".").map(inWords).join(" › ")}” is filled by`} unset="The agent" value={Object.hasOwn(form.fixed, name) ? form.fixed[name] : undefined} values={values} wasTried={!!mistakes.fixed} onChange={(value) => fix(name, value)} />
        ))}
      </div>
    </Group>
  );
}

function OwnerFields({ table, owner, values, wasTried, onChange }: Pick<FillProps, "values" | "wasTried"> & { table: string; owner?: Owner | null; onChange: (owner: Owner | null) => void }) {
  const found = useDraft((now) => now.tables.find(({ name }) => name.toLowerCase() === table.toLowerCase()));
  const columns = [...new Set([...(found?.columns ?? []), ...(owner ? [owner.column] : [])])];
  const choose = (column: string) => onChange(column ? { column, value: /mail/i.test(column) ? "{{requester.email}}" : "{{requester.id}}" } : null);
  return (
    <div className="halves">
      <Field label={`Rows of “${table}”`}>
        {(wiring) => (
          <select {...wiring} value={owner?.column ?? ""} onChange={({ target }) => choose(target.value)}>
            <option value="">Anyone’s</option>
            {columns.map((column) => <option key={column} value={column}>Only their own, by “{column}”</option>)}
          </select>
        )}
      </Field>
      {owner && <FilledBy label={`“${owner.column}” must hold`} value={owner.value} {...{ values, wasTried }} onChange={(value) => onChange({ ...owner, value: String(value) })} />}
    </div>
  );
}

const ABOUT_OWN_ROWS = "Kept to the requester’s own, the tool works as if there were no other rows.";

export function OwnRows({ form, set, mistakes, values }: FilledPart) {
  return form.table && (
    <Group label="Whose rows" hint={ABOUT_OWN_ROWS} notes={mistakeNote(mistakes.owner)}>
      <OwnerFields table={form.table} owner={form.owner} values={values} wasTried={!!mistakes.owner} onChange={(owner) => set({ owner })} />
    </Group>
  );
}

export function OwnRowsOfEach({ form, set, mistakes, values }: FilledPart) {
  const isOf = (table: string) => ([name]: [string, Owner]) => name.toLowerCase() === table.toLowerCase();
  const owners = Object.entries(form.owners);
  const change = (table: string, owner: Owner | null) => set({ owners: { ...Object.fromEntries(owners.filter((entry) => !isOf(table)(entry))), ...(owner && { [table]: owner }) } });
  return form.tables.length > 0 && (
    <Group label="Whose rows" hint={ABOUT_OWN_ROWS} notes={mistakeNote(mistakes.owner)}>
      {form.tables.map((table) => <OwnerFields key={table} table={table} owner={owners.find(isOf(table))?.[1]} values={values} wasTried={!!mistakes.owner} onChange={(owner) => change(table, owner)} />)}
    </Group>
  );
}

export function Audience({ form, set, mistakes, values }: FilledPart) {
  return (
    <Group label="Whose documents" hint="It always finds the documents that are for everyone. Under Knowledge, you can say whom each other one is for." notes={mistakeNote(mistakes.owner)}>
      <FilledBy label="Also those for" unset="Nobody else" value={form.audience ?? undefined} values={values} wasTried={!!mistakes.owner} onChange={(value) => set({ audience: typeof value === "string" ? value : null })} />
    </Group>
  );
}
