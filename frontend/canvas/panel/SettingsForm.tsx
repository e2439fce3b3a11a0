/** The form for any block, made from the JSON Schema of its settings. */
import type { ReactNode } from "react";

import { inWords } from "../graph/reading";
import type { Problem, Schema, Settings } from "../graph/types";
import { Field, Group } from "../parts/Field";
import { ProblemNote } from "../parts/ProblemNote";
import { Rows } from "../parts/Rows";
import { ToolList } from "../tools/ToolList";
import { Control } from "./Control";
import { applies, defaultsOf, isObject, resolved } from "./schema";
import { Section } from "./Section";
import { SourceTicks } from "./SourceControls";

const ABOUT_SKILLS =
  "Ways in which it checks itself. Handrail enforces each one, and a run shows what it did. " +
  "Costs are in requests to the model, and in tokens: a token is a short word, or part of a longer one.";

type Owner = { block: string; root: Schema };
/** `holder` has the settings around a row, on which a setting of the row may depend. */
type FormProps = Owner & { schema: Schema; values: Settings; holder?: Settings; problems?: Problem[]; quiet?: boolean; onChange: (name: string, value: unknown) => void };

export function SettingsForm({ schema, values, holder, problems = [], quiet, onChange, ...owner }: FormProps) {
  const all = { ...defaultsOf(schema), ...values };
  const declarations = Object.entries(schema.properties ?? {});
  const within = (section?: string) => declarations.filter(([, declared]) => declared["x-section"] === section);
  const sections = [...new Set(declarations.flatMap(([, declared]) => declared["x-section"] ?? []))];

  const show = ([name, declared]: [string, Schema]) => {
    const property = resolved(declared, owner.root);
    const own = problems.filter((problem) => problem.setting === name);
    if (!applies(property, { ...holder, ...all }) && !own.length) return null;
    return (
      <div key={name} data-setting={name} className={declared["x-section"] && property["x-when"] ? "sub-setting" : undefined}>
        <Setting
          {...owner}
          schema={property}
          label={property.title ?? inWords(name)}
          value={all[name]}
          siblings={all}
          invalid={!quiet && own.some((problem) => problem.blocking)}
          notes={own.map((problem) => <ProblemNote key={problem.message} problem={problem} quiet={quiet} />)}
          onChange={(value) => onChange(name, value)}
        />
      </div>
    );
  };

  return (
    <>
      {within().map(show)}
      {sections.length > 0 && (
        <Group label="Skills" hint={ABOUT_SKILLS}>
          <div className="sections">
            {sections.map((section) => {
              const switches = within(section)
                .filter(([, declared]) => declared["x-cost"])
                .map(([name, declared]) => ({ label: declared.title ?? inWords(name), isOn: Boolean(all[name]) }));
              const hasProblem = within(section).some(([name]) => problems.some((problem) => problem.setting === name));
              return (
                <Section key={section} title={section} switches={switches} hasProblem={hasProblem}>
                  {within(section).map(show)}
                </Section>
              );
            })}
          </div>
        </Group>
      )}
    </>
  );
}

type SettingProps = Owner & { schema: Schema; label: string; value: unknown; siblings: Settings; invalid: boolean; notes: ReactNode; onChange: (value: unknown) => void };

function Setting({ block, root, schema, label, value, siblings, invalid, notes, onChange }: SettingProps) {
  const hint = schema["x-cost"] ? <>{schema.description} <span className="cost">Cost: {schema["x-cost"]}</span></> : schema.description;
  const about = { label, hint, notes };
  if (schema.type !== "array") {
    return <Field {...about} invalid={invalid} check={schema.type === "boolean"}>{(wiring) => <Control {...{ block, schema, value, wiring, onChange }} />}</Field>;
  }
  const items: unknown[] = Array.isArray(value) ? value : [];
  if (schema["x-widget"] === "tools") {
    return <Group {...about}><ToolList agent={block} ticked={items.map(String)} onChange={onChange} /></Group>;
  }
  if (schema["x-source"]) return <Group {...about}><SourceTicks {...{ block, schema, onChange }} value={items.map(String)} /></Group>;
  const row = { "x-widget": schema["x-widget"], "x-placeholder": schema["x-placeholder"], ...resolved(schema.items ?? {}, root) };
  const boxed = row.type === "object";
  return (
    <Group {...about}>
      <Rows {...{ label, items, boxed, onChange }} most={schema.maxItems} blank={boxed ? defaultsOf(row) : ""}>
        {(item, change, name) => {
          const values = isObject(item) ? item : {};
          return boxed ? (
            <SettingsForm {...{ block, root, values }} holder={siblings} schema={row} onChange={(key, newValue) => change({ ...values, [key]: newValue })} />
          ) : (
            <div className="unlabelled"><Field label={name}>{(wiring) => <Control {...{ block, wiring }} schema={row} value={item} onChange={change} />}</Field></div>
          );
        }}
      </Rows>
    </Group>
  );
}
