/** The document beside a case's decision: zooming in on its pages, and turning them. */
const ZOOMS = [1, 1.5, 2, 3, 4];
const ZOOM_KEYS: Partial<Record<string, number>> = { "+": 1, "=": 1, "-": -1 };

/** Keeps the point at (x, y) of the visible area where it is. */
function zoomTo(pages: HTMLElement, step: number, x = pages.clientWidth / 2, y = pages.clientHeight / 2): void {
  const [across, down] = [(pages.scrollLeft + x) / pages.scrollWidth, (pages.scrollTop + y) / pages.scrollHeight];
  const kept = Math.min(Math.max(step, 0), ZOOMS.length - 1);
  pages.dataset.step = String(kept);
  pages.style.setProperty("--zoom", String(ZOOMS[kept]));
  pages.scrollTo(across * pages.scrollWidth - x, down * pages.scrollHeight - y);
}

function turn(pages: HTMLElement): void {
  for (const page of pages.querySelectorAll("img")) {
    const address = new URL(page.src);
    address.searchParams.set("turn", String((Number(address.searchParams.get("turn")) + 1) % 4));
    page.src = address.href;
  }
}

export function watchDocument(): void {
  const viewer = document.querySelector<HTMLElement>("#case-document");
  viewer?.addEventListener("keydown", (event) => {
    const pages = (event.target as Element).closest<HTMLElement>(".document-pages");
    const by = ZOOM_KEYS[event.key];
    if (pages && by && !event.ctrlKey && !event.metaKey) zoomTo(pages, Number(pages.dataset.step ?? 0) + by);
  });
  viewer?.addEventListener("click", (event) => {
    const target = event.target as Element;
    const pages = document.querySelector<HTMLElement>(".document-pages");
    if (!pages) return;
    const step = Number(pages.dataset.step ?? 0);
    const by = target.closest<HTMLElement>("[data-zoom]")?.dataset.zoom;
    if (by) zoomTo(pages, step + Number(by));
    else if (target.closest("[data-turn]")) turn(pages);
    else if (target instanceof HTMLImageElement) {
      const { left, top } = pages.getBoundingClientRect();
      zoomTo(pages, step ? 0 : 2, event.clientX - left, event.clientY - top);
    }
  });
}
