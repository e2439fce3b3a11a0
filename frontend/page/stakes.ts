/** The drop-downs for High stakes. The server draws what is chosen; the other choices are fetched when they are needed. */
interface Input {
  name: string;
  label: string;
  isNumber: boolean;
  samples: string[];
}

interface Tool {
  name: string;
  label: string;
  changes: boolean;
  workflows: string[];
  inputs: Input[];
}

const WORKFLOWS_NAMED = 2;
let tools: Tool[] = [];
let serial = 1000; // above the number of any rule that the server drew

/** What is chosen stays on offer even if nothing has that name, so that saving never changes it unasked. */
function offer(select: HTMLSelectElement, blank: string, choices: [string, string][], keep = true): void {
  const chosen = select.value;
  const options = new Map([["", blank], ...choices]);
  if (keep && !options.has(chosen)) options.set(chosen, chosen);
  select.replaceChildren(...[...options].map(([value, label]) => new Option(label, value)));
  select.value = options.has(chosen) ? chosen : "";
}

function labelOf({ label, workflows }: Tool): string {
  if (!workflows.length) return label;
  return `${label} (${workflows.length > WORKFLOWS_NAMED ? `${workflows.length} workflows` : workflows.join(", ")})`;
}

function inputsBeside(select: Element): Input[] {
  const name = select.closest(".stakes-rule")!.querySelector<HTMLSelectElement>("[data-tool]")!.value;
  const named = tools.filter((tool) => (name ? tool.name === name : tool.changes));
  return named.flatMap((tool) => tool.inputs);
}

function offerSamples(select: HTMLSelectElement): void {
  const samples = new Set(inputsBeside(select).flatMap((input) => (input.name === select.value ? input.samples : [])));
  const list = select.parentElement!.querySelector("datalist")!;
  const value = select.parentElement!.querySelector<HTMLInputElement>("[data-value]")!;
  list.id ||= `samples-${serial++}`;
  list.replaceChildren(...[...samples].map((sample) => new Option(sample)));
  value.setAttribute("list", list.id);
  value.placeholder = samples.size ? `such as ${[...samples][0]}` : "";
}

function fill(within: Element, keep = true): void {
  for (const select of within.querySelectorAll<HTMLSelectElement>("[data-tool]")) {
    offer(select, select.dataset.tool!, tools.map((tool) => [tool.name, labelOf(tool)]));
  }
  for (const select of within.querySelectorAll<HTMLSelectElement>("[data-input]")) {
    offer(select, "Choose an input", inputsBeside(select).map((input) => [input.name, input.label]), keep);
    offerSamples(select);
  }
}

function add(picker: Element): void {
  const rows = picker.querySelector(":scope > [data-rows]")!;
  rows.insertAdjacentHTML("beforeend", picker.querySelector(":scope > template")!.innerHTML.replaceAll("NUMBER", `${serial++}`));
  fill(rows.lastElementChild!);
  rows.lastElementChild!.querySelector("select")!.focus();
}

function remove(row: Element): void {
  const picker = row.parentElement!.closest("[data-picker]")!;
  row.remove();
  picker.querySelector<HTMLElement>(":scope > div > [data-add]")!.focus();
  picker.dispatchEvent(new Event("input", { bubbles: true }));
}

/** Runs on `input`, before the back-test reads the form. */
function follow(select: HTMLSelectElement): void {
  if (select.matches(".stakes-rule [data-tool]")) fill(select.closest(".stakes-rule")!, false);
  if (!select.matches("[data-input]")) return;
  offerSamples(select);
  const input = inputsBeside(select).find(({ name }) => name === select.value);
  const row = select.parentElement!;
  if (input && !row.querySelector<HTMLInputElement>("[data-value]")!.value) {
    const holdsNumbers = input.isNumber || input.samples.every((sample) => !Number.isNaN(Number(sample)));
    row.querySelector<HTMLSelectElement>("[data-test]")!.value = holdsNumbers ? "over" : "is";
  }
}

export function watchStakes(): void {
  const section = document.querySelector<HTMLDetailsElement>("details[data-choices]");
  if (!section) return;
  let isLoaded = false;
  const load = async () => {
    if (!section.open || isLoaded) return;
    const response = await fetch(section.dataset.choices!, { redirect: "manual" }).catch(() => null);
    isLoaded = response?.ok ?? false;
    section.querySelector<HTMLElement>("[data-choices-failed]")!.hidden = isLoaded;
    if (!isLoaded) return;
    ({ tools } = (await response!.json()) as { tools: Tool[] });
    fill(section);
  };
  section.addEventListener("toggle", load);
  section.addEventListener("input", ({ target }) => target instanceof HTMLSelectElement && follow(target));
  section.addEventListener("click", ({ target }) => {
    const button = (target as Element).closest("button");
    if (button?.matches("[data-add]")) add(button.closest("[data-picker]")!);
    if (button?.matches("[data-remove]")) remove(button.closest("[data-row]")!);
  });
  void load();
}
