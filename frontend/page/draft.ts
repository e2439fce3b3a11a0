/** A form with `data-draft`, whose parts are drawn again as it is filled in. Leaving it unsaved asks first. */
export function watchDraft(): void {
  const form = document.querySelector<HTMLFormElement>("form[data-draft]");
  if (!form) return;
  let isUnsaved = form.dataset.draft === "unsaved";
  form.addEventListener("input", ({ target }) => {
    isUnsaved = true;
    (target as Element).removeAttribute("aria-invalid");
  });
  form.addEventListener("htmx:beforeRequest", () => {
    isUnsaved = true;
    // A box is kept across a redraw, and would take the focus again each time.
    for (const control of form.querySelectorAll("[autofocus]")) control.removeAttribute("autofocus");
  });
  form.addEventListener("submit", () => (isUnsaved = false));
  form.querySelector("[data-discard]")?.addEventListener("click", () => (isUnsaved = false));
  window.addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
}
