/** Settings that name something made elsewhere: a table, one of its columns, a connection. */
import { ExternalLink } from "lucide-react";

import type { Schema, Source } from "../graph/types";
import type { Wiring } from "../parts/Field";
import { Choice } from "./Choice";
import { useSource } from "./sources";

type Props<Value> = { block: string; schema: Schema; value: Value; onChange: (value: unknown) => void };

export function MoreLink({ url, link }: Pick<Source, "url" | "link">) {
  return url && <a className="small more-link" href={url} target="_blank" title="Opens in a new tab">{link} <ExternalLink size={12} className="icon" /></a>;
}

export function SourceChoice({ block, schema, value, wiring, onChange }: Props<string> & { wiring: Wiring }) {
  const source = useSource(block, schema["x-source"] ?? "");
  const hasBlank = !!schema.default || source.choices.some((choice) => choice.value === "");
  const blank = { value: "", label: schema["x-placeholder"] ?? (source.choices.length ? "Choose…" : source.whenEmpty) };
  return (
    <>
      <Choice {...{ wiring, value, onChange }} options={hasBlank ? source.choices : [blank, ...source.choices]} />
      <MoreLink {...source} />
    </>
  );
}

export function SourceTicks({ block, schema, value, onChange }: Props<string[]>) {
  const source = useSource(block, schema["x-source"] ?? "");
  const gone = value.filter((picked) => !source.choices.some((choice) => choice.value === picked));
  const choices = [...source.choices, ...gone.map((picked) => ({ value: picked, label: `${picked} (not available)` }))];
  const toggle = (picked: string) => onChange(value.includes(picked) ? value.filter((other) => other !== picked) : [...value, picked]);
  return (
    <>
      <div className="row ticks">
        {choices.map((choice) => (
          <label key={choice.value} className="tick">
            <input type="checkbox" checked={value.includes(choice.value)} onChange={() => toggle(choice.value)} /> {choice.label}
          </label>
        ))}
        {!choices.length && <p className="hint">{source.whenEmpty}.</p>}
      </div>
      <MoreLink {...source} />
    </>
  );
}
