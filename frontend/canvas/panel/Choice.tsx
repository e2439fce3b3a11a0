import type { Wiring } from "../parts/Field";

type Props = { wiring: Wiring; value: unknown; options: { value: unknown; label: string }[]; onChange: (value: unknown) => void };

export function Choice({ wiring, value, options, onChange }: Props) {
  return (
    <select {...wiring} value={String(value)} onChange={({ target }) => onChange(options.find((option) => String(option.value) === target.value)?.value)}>
      {!options.some((option) => option.value === value) && <option value={String(value)} disabled>{String(value)} (not available)</option>}
      {options.map((option) => <option key={String(option.value)} value={String(option.value)}>{option.label}</option>)}
    </select>
  );
}
