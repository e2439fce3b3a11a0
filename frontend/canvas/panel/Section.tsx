import { type ReactNode, useState } from "react";

type Props = { title: string; switches: { label: string; isOn: boolean }[]; hasProblem: boolean; children: ReactNode };

/** A folded group of switches. It opens when one of them gets a problem, so that the checklist can lead there. */
export function Section({ title, switches, hasProblem, children }: Props) {
  const [open, setOpen] = useState(hasProblem);
  const [hadProblem, setHadProblem] = useState(hasProblem);
  if (hasProblem !== hadProblem) {
    setHadProblem(hasProblem);
    if (hasProblem) setOpen(true);
  }
  const on = switches.filter((toggle) => toggle.isOn).map((toggle) => toggle.label);
  return (
    <details className="section" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        {title}
        <small className={on.length ? "on" : undefined}>{on.length ? `${on.length} of ${switches.length} on` : "Off"}</small>
        {!open && on.length > 0 && <span>{on.join(", ")}</span>}
      </summary>
      <div>{children}</div>
    </details>
  );
}
