/** The case page: the decision's keys and drafts, and what happens to the case while it is open. */
import { watchDocument } from "./document";
import { watchEdits } from "./edits";
import { watchMentions } from "./mentions";

declare const htmx: { ajax: (verb: string, path: string, how: { source: Element; swap: string }) => Promise<void> };

const TYPING = "textarea, select, input:not([type=radio], [type=checkbox])";

const chosen = () => document.querySelector<HTMLInputElement>(".case .choices input:checked");
const chosenForm = () => document.querySelector<HTMLFormElement>(`.case [data-choice="${chosen()?.value}"]`);

function choose(choice: HTMLInputElement): void {
  choice.checked = true;
  const form = chosenForm()!;
  // Never a value of the held call: one more digit would then change it.
  const field = [...form.querySelectorAll<HTMLElement>(`:is(${TYPING}):not([type=hidden])`)].find((control) => !control.closest(".held"));
  (field ?? form.querySelector<HTMLElement>(".send button"))?.focus();
}

function onKey(event: KeyboardEvent): void {
  const target = event.target as Element;
  const form = chosenForm();
  if (!form || event.defaultPrevented || event.isComposing || event.repeat || event.altKey || target.closest("dialog")) return;
  if (event.ctrlKey || event.metaKey) {
    // In a note or a chat message, these keys must never decide the case.
    if (event.key !== "Enter" || (target.closest("form, a") && !form.contains(target))) return;
    event.preventDefault();
    form.requestSubmit(form.querySelector<HTMLElement>("[name=next]") ?? form.querySelector<HTMLElement>(".send button"));
  } else if (event.key === "Escape" && form.contains(target)) {
    event.preventDefault();
    chosen()?.focus();
  } else if (/^[1-9]$/.test(event.key) && !target.matches(TYPING) && !localStorage.getItem("handrail.keys-off")) {
    const choice = document.querySelectorAll<HTMLInputElement>(".case .choices input")[Number(event.key) - 1];
    if (!choice) return;
    event.preventDefault();
    choose(choice);
  }
}

function watchNeeded(): void {
  const all = () => [...document.querySelectorAll<HTMLInputElement>(".needed input")];
  let said = all().find((input) => input.checked)?.value;
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLInputElement && target.closest(".needed"))) return;
    said = said === target.value ? undefined : target.value;
    for (const input of all()) input.checked = input.value === said;
  });
}

/** So that a refused decision comes back with all that was typed anywhere on the page. */
function sendDraftsToo({ target, formData }: FormDataEvent): void {
  if (!(target instanceof HTMLFormElement && target.dataset.choice)) return;
  for (const field of document.querySelectorAll<HTMLInputElement>("[data-choice] [name], #note-text")) {
    if (field.form === target || field.type === "file" || (field.type === "checkbox" && !field.checked)) continue;
    if (field.name === "text" && field.value) formData.append(field.id, field.value);
    else if (/^(call-|input-|note$)/.test(field.name)) formData.append(field.name, field.value);
  }
}

function watchStanding(): void {
  const live = document.querySelector("#case-live");
  if (!live) return;
  const mark = () => document.getElementById("case-mark")?.dataset.mark;
  let asked = mark();
  const refresh = () => {
    if (mark() === asked) return;
    asked = mark();
    htmx.ajax("GET", `${location.pathname}?standing`, { source: live, swap: "none" }).catch(() => (asked = undefined));
  };
  for (const name of ["htmx:wsAfterMessage", "htmx:oobAfterSwap"]) document.addEventListener(name, refresh);
  live.addEventListener("poll:refused", () => {
    live.remove();
    document.querySelector("#case-presence")?.replaceChildren();
    document.querySelector("#case-lost")?.removeAttribute("hidden");
  });
}

export function watchCase(): void {
  watchDocument();
  watchEdits();
  watchMentions();
  watchStanding();
  document.addEventListener("formdata", (event) => sendDraftsToo(event as FormDataEvent), true);
  document.addEventListener("keydown", onKey);
  watchNeeded();
  if (/Mac|iP/.test(navigator.userAgent)) {
    for (const hint of document.querySelectorAll<HTMLElement>("kbd[data-keys]")) hint.dataset.keys = hint.dataset.keys!.replace("Ctrl", "⌘");
  }
}
