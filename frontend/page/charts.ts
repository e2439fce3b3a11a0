/** A chart's parts are links. This makes each chart one stop for Tab, moves in it by arrows, and says what is pointed at. */
const partsOf = (within: Element | null | undefined) => [...(within?.querySelectorAll<SVGAElement>("a") ?? [])];

function neighbour(part: SVGAElement, key: string): Element | null | undefined {
  const column = part.parentElement;
  const columns = [...(part.ownerSVGElement?.querySelectorAll("g") ?? [])];
  const alike = (other: Element | null | undefined) =>
    partsOf(other).find((candidate) => candidate.getAttribute("class") === part.getAttribute("class")) ?? partsOf(other)[0] ?? part;
  switch (key) {
    case "ArrowUp": return part.nextElementSibling ?? part;
    case "ArrowDown": return part.previousElementSibling ?? part;
    case "ArrowLeft": return alike(column?.previousElementSibling);
    case "ArrowRight": return alike(column?.nextElementSibling);
    case "Home": return alike(columns[0]);
    case "End": return alike(columns.at(-1));
    default: return null;
  }
}

export function watchCharts(): void {
  for (const chart of document.querySelectorAll<SVGSVGElement>("[data-chart]")) {
    const parts = partsOf(chart);
    const partAt = ({ target }: Event) => parts.find((part) => part.contains(target as Node));
    const stopAt = (stop?: Element) => parts.forEach((part) => (part.tabIndex = part === stop ? 0 : -1));
    const read = (part?: Element) => chart.parentElement?.querySelector("[data-reading]")?.replaceChildren(part?.textContent ?? "");
    stopAt(parts[0]);
    // Not on the picture itself: Chromium makes an SVG element with a listener for focus a stop of its own.
    chart.parentElement?.addEventListener("focusin", (event) => {
      stopAt(partAt(event));
      read(partAt(event));
    });
    chart.parentElement?.addEventListener("focusout", () => read());
    chart.addEventListener("pointerover", (event) => read(partAt(event)));
    chart.addEventListener("pointerleave", () => read());
    chart.addEventListener("keydown", (event) => {
      const part = partAt(event);
      const next = part && !event.altKey && !event.metaKey && neighbour(part, event.key);
      if (next instanceof SVGElement) {
        event.preventDefault();
        next.focus();
      }
    });
  }
}
