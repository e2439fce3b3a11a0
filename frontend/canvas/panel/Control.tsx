import { useDraft } from "../draft/store";
import type { Schema } from "../graph/types";
import type { Wiring } from "../parts/Field";
import { TemplateInput } from "../template/TemplateInput";
import { ValueInput } from "../template/ValueInput";
import { Choice } from "./Choice";
import { MoreLink, SourceChoice } from "./SourceControls";

type Props = { block: string; schema: Schema; value: unknown; wiring: Wiring; onChange: (value: unknown) => void };

/** The control for one setting that is not a list. */
export function Control({ block, schema, value, wiring, onChange }: Props) {
  const models = useDraft((now) => now.models);
  const urls = useDraft((now) => now.urls);
  const widget = schema["x-widget"];
  const placeholder = schema["x-placeholder"];
  const text = typeof value === "string" || typeof value === "number" ? String(value) : "";

  if (widget === "model") {
    return (
      <>
        <Choice {...{ wiring, onChange }} value={text} options={models} />
        <MoreLink url={urls.models} link="Add or change models" />
      </>
    );
  }
  if (schema["x-source"]) return <SourceChoice {...{ block, schema, wiring, onChange }} value={text} />;
  if (widget === "value" || widget === "list") return <ValueInput {...{ block, wiring, onChange }} value={text} onlyLists={widget === "list"} />;
  if (widget === "files") return <ValueInput {...{ block, wiring, onChange }} value={text} onlyLists empty="None" />;
  if (widget === "template" || widget === "template-line") {
    return <TemplateInput {...{ block, wiring, placeholder, onChange }} value={text} multiline={widget === "template"} />;
  }
  if (schema.enum) {
    const options = schema.enum.map((choice) => ({ value: choice, label: schema["x-labels"]?.[String(choice)] ?? String(choice) }));
    return <Choice {...{ wiring, value, options, onChange }} />;
  }
  if (schema.type === "boolean") {
    return <input {...wiring} type="checkbox" checked={value === true} onChange={(event) => onChange(event.target.checked)} />;
  }
  if (schema.type === "integer" || schema.type === "number") {
    // A cleared field is stored as null, not dropped: the default would jump in under the user's typing.
    const limits = { min: schema.minimum, max: schema.maximum, step: schema.type === "integer" ? 1 : "any" };
    return <input {...wiring} {...limits} type="number" value={text} onChange={({ target }) => onChange(target.value === "" ? null : target.valueAsNumber)} />;
  }
  const Text = widget === "text" ? "textarea" : "input";
  return <Text {...wiring} value={text} placeholder={placeholder} maxLength={schema.maxLength} onChange={(event) => onChange(event.target.value)} />;
}
