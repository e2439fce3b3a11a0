import { setTest } from "../test/store";
import { save } from "./autosave";
import { send } from "./server";
import { draft, setDraft, tell } from "./store";

/** Publishes what is on screen. Returns true if problems stand in the way, for the caller to list them. */
export async function publish(): Promise<boolean> {
  setDraft({ fresh: [], toast: null });
  if (!(await save())) {
    tell("Not published, because your changes are not saved.");
    return false;
  }
  if (draft().analysis.problems.some((problem) => problem.blocking)) return true;
  await publishNow("run");
  return false;
}

/** With "run", a workflow that has test cases is not published yet: they are started, and their dialog takes over. */
export async function publishNow(cases: "run" | "passed" | "anyway"): Promise<void> {
  const { urls, revision } = draft();
  const result = await send<{ version: number | null; review?: string }>("POST", urls.publish, { revision, cases });
  if ("failure" in result) {
    tell(`Not published. ${result.failure.detail}`);
    if (result.failure.state === "stale") setDraft({ saving: result.failure });
  } else if (result.reply.review) {
    location.assign(result.reply.review); // it would open a tool to the visitors of a shared link
  } else if (result.reply.version === null) {
    setTest({ checking: true });
  } else {
    const { version } = result.reply;
    const changed = draft().revision !== revision && draft().changed;
    setDraft({ published: version, changed, toast: { words: `Version ${version} is published.`, offersRun: true } });
  }
}
