import { useState } from "react";

import { Choice } from "../panel/Choice";
import { Field, Group } from "../parts/Field";
import { Rows } from "../parts/Rows";
import type { FormPart, Mistakes } from "./form";
import { mistakeNote } from "./SourceField";
import type { SuccessForm } from "./success";

const WAYS = [
  { value: "usual", label: "The reply reports no error" },
  { value: "equals", label: "A part of the reply has a certain value" },
  { value: "filled", label: "A part of the reply is filled in" },
  { value: "always", label: "The system accepts it, whatever it replies" },
];
const MAX_VALUES = 20;

/** What success looks like, for a service that reports it in its own way. */
export function SuccessFields({ form: { success }, set, mistakes }: FormPart & { mistakes: Mistakes }) {
  const [isOpen, setOpen] = useState(success.when !== "usual");
  const change = (part: Partial<SuccessForm>) => set({ success: { ...success, ...part } });
  const choose = (when: SuccessForm["when"]) => change({ when, values: success.values.length ? success.values : [""] });

  const list = (key: "values" | "refusals", label: string, hint?: string) => (
    <Group {...{ label, hint }} notes={mistakeNote(mistakes[key])}>
      <Rows {...{ label }} items={success[key]} blank="" most={MAX_VALUES} onChange={(items) => change({ [key]: items })}>
        {(value, edit, name) => <input aria-label={name} aria-invalid={!!mistakes[key]} maxLength={200} value={value} onChange={({ target }) => edit(target.value)} />}
      </Rows>
    </Group>
  );

  return (
    <details className="tool-extras" open={isOpen || !!(mistakes.field ?? mistakes.values ?? mistakes.refusals)} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>What success looks like</summary>
      <Field label="It worked when" hint="Change this only for a system that reports in its own way.">
        {(wiring) => <Choice {...{ wiring }} options={WAYS} value={success.when} onChange={(when) => choose(when as SuccessForm["when"])} />}
      </Field>
      {["equals", "filled"].includes(success.when) && (
        <Field label="Part of the reply" hint={`By its name in the reply, such as code or result.state.${success.when === "equals" ? " Left empty, the whole reply." : ""}`} notes={mistakeNote(mistakes.field)} invalid={!!mistakes.field}>
          {(wiring) => <input {...wiring} maxLength={200} value={success.field} onChange={({ target }) => change({ field: target.value })} />}
        </Field>
      )}
      {success.when === "equals" && list("values", "Values that mean it worked")}
      {success.when === "equals" && list("refusals", "Values that mean nothing was done", "After any other value, a person checks whether a change went through.")}
    </details>
  );
}
