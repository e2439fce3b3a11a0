import { BookCheck } from "lucide-react";

import { useDraft } from "../draft/store";

/** The business rules on a tool, or on the tool that a block calls. Only an admin can change them. */
export function ToolRules({ tool, block }: { tool?: string; block?: string }) {
  const { analysis, urls } = useDraft();
  const rules = analysis.rules ?? [];
  const own = rules.filter((rule) => rule.tool === tool || rule.blocks.some((id) => id === block));
  const needing = rules.filter((rule) => rule.tool !== tool && rule.needs.some((name) => name === tool));
  if (!own.length && !needing.length) return null;
  return (
    <section className="tool-rules" aria-label="Business rules">
      <h3><BookCheck size={14} className="icon" /> Business rules</h3>
      {own.map((rule, index) => <p key={index}><strong>{rule.name}</strong>{rule.sentence}</p>)}
      {needing.length > 0 && <p>This tool is needed by {needing.map((rule) => `“${rule.name}”`).join(", ")}.</p>}
      <p className="hint">
        They follow a rename when you publish it. {urls.rules ? <a href={urls.rules}>Change the rules</a> : "An admin can change them."}
      </p>
    </section>
  );
}
