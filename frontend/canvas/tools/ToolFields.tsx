import { Field } from "../parts/Field";
import { EffectFields } from "./EffectFields";
import { type FilledPart, FixedFields } from "./FixedFields";
import { InputFields } from "./KindFields";
import { KINDS } from "./kinds";
import { PartKinds, ReplyMoney } from "./MoneyFields";
import { mistakeNote } from "./SourceField";

/** What the tool works on comes first, because its name is suggested from that. */
export function ToolFields({ form, set, mistakes, values }: FilledPart) {
  const { Source, Details, Whose, Extras, hasOwnInputs, hasValueKinds } = KINDS[form.kind];
  const part = { form, set, mistakes };
  return (
    <>
      {Source && <Source {...part} />}
      <Field label="Name" notes={mistakeNote(mistakes.name)} invalid={!!mistakes.name}>
        {(wiring) => <input {...wiring} maxLength={64} placeholder="Get order" value={form.name} onChange={({ target }) => set({ name: target.value })} />}
      </Field>
      <Field label="What it is for" hint="The agent reads this to decide when to use the tool.">
        {(wiring) => <textarea {...wiring} rows={2} maxLength={2000} value={form.description} onChange={({ target }) => set({ description: target.value })} />}
      </Field>
      {Details && <Details {...part} />}
      {hasOwnInputs && <InputFields {...part} notes={mistakeNote(mistakes.inputs)} />}
      {hasValueKinds && <PartKinds {...part} />}
      {Whose && <Whose {...part} values={values} />}
      <FixedFields {...part} values={values} />
      <EffectFields {...part} />
      {hasValueKinds && <ReplyMoney {...part} />}
      {Extras && <Extras {...part} />}
    </>
  );
}
