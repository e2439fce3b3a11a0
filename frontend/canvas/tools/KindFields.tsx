/** The fields that only some kinds of tool have. */
import type { ReactNode } from "react";

import { useDraft } from "../draft/store";
import { MoreLink } from "../panel/SourceControls";
import { Field, Group } from "../parts/Field";
import { Rows } from "../parts/Rows";
import type { FormPart, Mistakes } from "./form";
import { type Input, INPUT_TYPES, withType } from "./inputs";
import { currencySources, MoneyFields } from "./MoneyFields";
import { mistakeNote, SourceField } from "./SourceField";
import { isMoney } from "./valueKinds";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];
const TYPES = Object.entries(INPUT_TYPES).toSpliced(3, 0, ["money", "Money"], ["date", "Date"]);
const NEW_INPUT: Input = { name: "", type: "string", description: "", required: true };

export function HttpFields({ form, set }: FormPart) {
  return (
    <div className="side-by-side">
      <Field label="Method">
        {(wiring) => (
          <select {...wiring} value={form.method} onChange={({ target }) => set({ method: target.value })}>
            {METHODS.map((method) => <option key={method}>{method}</option>)}
          </select>
        )}
      </Field>
      <Field label="Address" hint="An input’s name in braces, such as {id}, is filled in from that input.">
        {(wiring) => <input {...wiring} inputMode="url" maxLength={2000} placeholder="https://shop.example/orders/{id}" value={form.url} onChange={({ target }) => set({ url: target.value })} />}
      </Field>
    </div>
  );
}

export function SimulationFields({ form, set }: FormPart) {
  return (
    <div className="side-by-side">
      <Field label="Delay in seconds">
        {(wiring) => <input {...wiring} type="number" min={0} max={3600} step="any" value={form.seconds} onChange={({ target }) => set({ seconds: target.value })} />}
      </Field>
      <Field label="Reply" hint="This is a simulation: nothing is contacted, and the agent always gets this reply.">
        {(wiring) => <textarea {...wiring} rows={2} value={form.reply} onChange={({ target }) => set({ reply: target.value })} />}
      </Field>
    </div>
  );
}

export function InputFields({ form, set, notes }: FormPart & { notes: ReactNode }) {
  return (
    <Group label="Inputs" hint="What the tool is given each time." notes={notes}>
      <Rows label="Inputs" items={form.inputs} blank={NEW_INPUT} onChange={(inputs) => set({ inputs })}>
        {(input, change) => (
          <div className="input-row">
            <input aria-label="Input name" placeholder="Name, such as id" maxLength={64} value={input.name} onChange={({ target }) => change({ ...input, name: target.value })} />
            <select aria-label="Type" value={isMoney(input.kind) ? "money" : (input.kind?.kind ?? input.type)} onChange={({ target }) => change(withType(input, target.value))}>
              {input.original !== undefined && !input.type && <option value="">As imported</option>}
              {TYPES.map(([type, label]) => <option key={type} value={type}>{label}</option>)}
            </select>
            <input aria-label="What it means" placeholder="What it means" value={input.description} onChange={({ target }) => change({ ...input, description: target.value })} />
            <label className="tick"><input type="checkbox" checked={input.required} onChange={({ target }) => change({ ...input, required: target.checked })} /> Required</label>
            {isMoney(input.kind) && (
              <div className="input-kind">
                <MoneyFields money={input.kind} sources={currencySources(form, input.name.trim())} wasTried={!!notes} onChange={(kind) => change({ ...input, kind })} />
                {input.type && <label className="tick"><input type="checkbox" checked={input.type === "string"} onChange={({ target }) => change({ ...input, type: target.checked ? "string" : "number" })} /> Send it as text, in quotes</label>}
              </div>
            )}
          </div>
        )}
      </Rows>
    </Group>
  );
}

export function ConnectionField({ value, onChange }: { value: string; onChange: (name: string) => void }) {
  return <SourceField label="Connection" source="connection" blank="None" hint="If the system asks for a key or a password." {...{ value, onChange }} />;
}

export function McpFields({ form, set }: FormPart) {
  return (
    <>
      <Field label="Address of the MCP server" hint={form.tool && `This is its tool “${form.tool}”.`}>
        {(wiring) => <input {...wiring} required inputMode="url" maxLength={2000} placeholder="https://shop.example/mcp" value={form.url} onChange={({ target }) => set({ url: target.value })} />}
      </Field>
      <ConnectionField value={form.connection} onChange={(connection) => set({ connection })} />
    </>
  );
}

export function HttpExtras({ form, set }: FormPart) {
  return (
    <details className="tool-extras">
      <summary>Headers and format{form.headers.length > 0 && ` (${form.headers.length})`}</summary>
      <Group label="Headers" hint="Never for a secret: keep that in a connection. An input that Handrail fills in can stand here in braces, such as {account}.">
        <Rows label="Headers" items={form.headers} most={20} blank={{ name: "", value: "" }} onChange={(headers) => set({ headers })}>
          {(header, change) => (
            <div className="halves">
              <input aria-label="Header" placeholder="X-Shop-Version" maxLength={120} value={header.name} onChange={({ target }) => change({ ...header, name: target.value })} />
              <input aria-label="Text" placeholder="Text" maxLength={2000} value={header.value} onChange={({ target }) => change({ ...header, value: target.value })} />
            </div>
          )}
        </Rows>
      </Group>
      {!["GET", "DELETE"].includes(form.method) && (
        <Field label="Send the inputs as">
          {(wiring) => (
            <select {...wiring} value={form.body} onChange={({ target }) => set({ body: target.value })}>
              <option value="json">Named values (JSON, the usual way)</option>
              <option value="form">A web form</option>
              <option value="value">One value on its own</option>
            </select>
          )}
        </Field>
      )}
      <label className="tick" title="For a CSV or other text. A PDF, a picture or a workbook is always kept as one.">
        <input type="checkbox" checked={form.as_file} onChange={({ target }) => set({ as_file: target.checked })} /> Keep the reply as a file
      </label>
    </details>
  );
}

export function TableFields({ form, set, mistakes }: FormPart & { mistakes: Mistakes }) {
  const table = useDraft((now) => now.tables.find(({ name }) => name.toLowerCase() === form.table.toLowerCase()));

  function setHow(column: string, how: string) {
    const others = Object.fromEntries(Object.entries(form.how).filter(([name]) => name !== column));
    set({ how: how === "add" || how === "take" ? { ...others, [column]: how } : others });
  }

  const columns = (key: "match" | "change", label: string, hint?: string) => (
    <Group {...{ label, hint }} notes={mistakeNote(mistakes[key])}>
      <div className="row ticks">
        {[...new Set([...(table?.columns ?? []), ...form[key]])].map((column) => (
          <label key={column} className="tick">
            <input type="checkbox" aria-invalid={!!mistakes[key]} checked={form[key].includes(column)} onChange={({ target }) => set({ [key]: target.checked ? [...form[key], column] : form[key].filter((ticked) => ticked !== column) })} />
            {column}{!table?.columns.includes(column) && " (no longer there)"}
          </label>
        ))}
      </div>
    </Group>
  );

  return (
    <>
      <SourceField label="Table" source="table" value={table?.name ?? form.table} mistake={mistakes.source} onChange={(name) => set({ table: name })} />
      {table && form.kind !== "table_add" && columns("match", "Find rows by", "The agent gives a value for each column that you tick.")}
      {table && form.kind === "table_update" && columns("change", "Columns it may change")}
      {table && form.kind === "table_update" && form.change.length > 0 && (
        <div className="halves">
          {form.change.map((column) => (
            <Field key={column} label={`How it changes “${column}”`}>
              {(wiring) => (
                <select {...wiring} value={Object.hasOwn(form.how, column) ? form.how[column] : "set"} onChange={({ target }) => setHow(column, target.value)}>
                  <option value="set">Sets it to a value</option>
                  <option value="add">Adds to it</option>
                  <option value="take">Takes from it</option>
                </select>
              )}
            </Field>
          ))}
        </div>
      )}
      {table && form.kind === "table_add" && columns("change", "Columns it fills in")}
    </>
  );
}

const same = (name: string, other: string) => name.toLowerCase() === other.toLowerCase();

export function SqlFields({ form, set, mistakes }: FormPart & { mistakes: Mistakes }) {
  const { tables, sources } = useDraft();
  const gone = [...new Set(form.tables)].filter((ticked) => !tables.some(({ name }) => same(name, ticked)));
  const names = [...tables.map(({ name }) => name), ...gone];
  const about = names.length ? "The agent can read every column of these, and no other table. It cannot change them." : "There are no tables yet.";
  const tick = (name: string, isOn: boolean) => set({ tables: isOn ? [...form.tables, name] : form.tables.filter((ticked) => !same(ticked, name)) });
  return (
    <Group label="Tables it may read" hint={<>{about} <MoreLink url={sources.table?.url ?? null} link={sources.table?.link ?? ""} /></>} notes={mistakeNote(mistakes.source)}>
      <div className="row ticks">
        {names.map((name) => (
          <label key={name} className="tick">
            <input type="checkbox" aria-invalid={!!mistakes.source} checked={form.tables.some((ticked) => same(ticked, name))} onChange={({ target }) => tick(name, target.checked)} />
            {name}{gone.includes(name) && " (no longer there)"}
          </label>
        ))}
      </div>
    </Group>
  );
}
