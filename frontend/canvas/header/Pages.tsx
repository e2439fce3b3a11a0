import { useDraft } from "../draft/store";

/** The workflow's pages, as templates/workflows/builder/tabs.html lists them. */
export function Pages() {
  const urls = useDraft((now) => now.urls);
  const pages = { "Test cases": urls.cases, Versions: urls.versions, "Share and start": urls.starts, Memories: urls.memories, Runs: urls.runs, Dashboard: urls.dashboard, Calibration: urls.calibration, Triggers: urls.triggers, "Business rules": urls.rules };
  return (
    <nav className="tabs builder-pages" aria-label="This workflow">
      <a href={location.pathname} aria-current="page">Build</a>
      {Object.entries(pages).map(([label, url]) => url && <a key={label} href={url}>{label}</a>)}
    </nav>
  );
}
