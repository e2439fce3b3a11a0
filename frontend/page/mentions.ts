/** Suggests colleagues after an @ in a note. The page lists only those who may see the case. */
const MAX_SHOWN = 6;

const isNote = (target: EventTarget | null): target is HTMLTextAreaElement => target instanceof HTMLTextAreaElement && target.id === "note-text";
const people = () => [...document.querySelectorAll<HTMLElement>("#note-people [role=option]")];
const begun = (note: HTMLTextAreaElement) => /(?:^|[^\p{L}\p{N}_@])@([^@\n]{0,80})$/u.exec(note.value.slice(0, note.selectionStart))?.[1];

function point(note: HTMLTextAreaElement, at?: HTMLElement): void {
  for (const person of people()) person.setAttribute("aria-selected", String(person === at));
  document.querySelector("#note-people")?.toggleAttribute("hidden", !at);
  if (at) note.setAttribute("aria-activedescendant", at.id);
  else note.removeAttribute("aria-activedescendant");
}

function suggest(note: HTMLTextAreaElement): void {
  const typed = begun(note)?.toLowerCase();
  const fits = (person: HTMLElement) => typed !== undefined && !typed.startsWith(" ") && ` ${person.textContent.toLowerCase()}`.includes(` ${typed}`);
  const shown = people().filter(fits).slice(0, MAX_SHOWN);
  for (const person of people()) person.hidden = !shown.includes(person);
  point(note, shown[0]);
}

function mention(note: HTMLTextAreaElement, person: HTMLElement): void {
  note.setRangeText(`${person.textContent} `, note.selectionStart - (begun(note)?.length ?? 0), note.selectionStart, "end");
  point(note);
}

function onKey(event: KeyboardEvent): void {
  const note = event.target;
  if (!isNote(note) || event.isComposing) return;
  const shown = people().filter((person) => !person.hidden);
  const at = shown.find((person) => person.id === note.getAttribute("aria-activedescendant"));
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) note.form?.requestSubmit();
  else if (at && step) point(note, shown.at((shown.indexOf(at) + step) % shown.length));
  else if (at && ["Enter", "Tab"].includes(event.key) && begun(note) !== undefined) mention(note, at);
  else if (at && event.key === "Escape") point(note);
  else return;
  event.preventDefault();
}

export function watchMentions(): void {
  document.addEventListener("keydown", onKey);
  document.addEventListener("input", ({ target }) => isNote(target) && suggest(target));
  document.addEventListener("focusout", ({ target }) => isNote(target) && point(target));
  document.addEventListener("mousedown", (event) => {
    const person = (event.target as Element).closest<HTMLElement>("#note-people [role=option]");
    if (!person) return;
    event.preventDefault(); // the note keeps the focus
    mention(document.querySelector("#note-text")!, person);
  });
}
