import { CloudOff, X } from "lucide-react";
import { useEffect } from "react";

import { setAsideAndReload } from "../draft/autosave";
import { setDraft, useDraft } from "../draft/store";
import { IconButton } from "../parts/IconButton";

const TOAST_MS = 10_000;
const dismiss = () => setDraft({ toast: null });

export function SaveWarning() {
  const saving = useDraft((now) => now.saving);
  const urls = useDraft((now) => now.urls);
  const isKept = useDraft((now) => now.isKept);
  if (!("detail" in saving)) return null;
  const meanwhile = isKept ? "Your changes are kept in this browser, and are saved" : "Keep this tab open: your changes are saved";
  const words = {
    stale: "This workflow was changed in another tab or by someone else. Saving has stopped here, so that their work is kept. When you reload, yours is under Versions, as an earlier draft.",
    offline: `${saving.detail} ${meanwhile} as soon as it is back.`,
    "signed-out": `${saving.detail} ${meanwhile} once you sign in.`,
    refused: `Your changes are not saved. ${saving.detail}`,
  };
  return (
    <div className="notice bad save-warning" role="alert">
      <CloudOff size={16} />
      <span>{words[saving.state]}</span>
      {saving.state === "stale" && <button type="button" className="button" onClick={() => void setAsideAndReload()}>Reload their version</button>}
      {saving.state === "signed-out" && <a className="button" href={urls.workflows} target="_blank">Sign in, in a new tab</a>}
    </div>
  );
}

export function Toast() {
  const toast = useDraft((now) => now.toast);
  const urls = useDraft((now) => now.urls);
  useEffect(() => {
    const timer = setTimeout(dismiss, TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);

  return (
    <div className="toast" role="status">
      {toast && (
        <div>
          <span>{toast.words}</span>
          {toast.offersRun && <a className="button primary" href={urls.run}>Try it now</a>}
          <IconButton icon={X} label="Dismiss" onClick={dismiss} />
        </div>
      )}
    </div>
  );
}
