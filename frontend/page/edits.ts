/** A call's form: adding an item to a list, and showing each edit as it is typed. */
type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

function inWords(control: Control, value: string): string {
  const words = control instanceof HTMLSelectElement ? [...control.options].find((option) => option.value === value)?.text : value;
  if (!value || !words) return "nothing";
  return words.length > 200 ? `${words.slice(0, 199)}…` : words;
}

function showChange(control: Control): void {
  const change = document.getElementById(`${control.id}-change`);
  if (!change) return;
  const part = (tag: string, value: string) => Object.assign(document.createElement(tag), { textContent: inWords(control, value) });
  const was = control.dataset.was ?? "";
  change.replaceChildren(...(control.value === was ? [] : [part("del", was), " → ", part("ins", control.value)]));
}

function addItem(button: HTMLElement): void {
  const blank = button.parentElement!.querySelector<HTMLTemplateElement>(":scope > template")!;
  const key = Number(blank.dataset.next);
  blank.dataset.next = String(key + 1);
  blank.insertAdjacentHTML("beforebegin", blank.innerHTML.replaceAll(blank.dataset.key!, String(key)));
  blank.previousElementSibling?.querySelector<HTMLElement>(".field :is(input, select, textarea)")?.focus();
}

export function watchEdits(): void {
  for (const control of document.querySelectorAll<Control>("[data-was]")) showChange(control);
  document.addEventListener("input", ({ target }) => (target as Element).hasAttribute("data-was") && showChange(target as Control));
  document.addEventListener("click", ({ target }) => {
    const button = (target as Element).closest<HTMLElement>("[data-add-item]");
    if (button) addItem(button);
  });
}
