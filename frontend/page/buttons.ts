import { showFailure } from "./notices";

const isField = (element: Element | null) =>
  element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;

async function copy(button: HTMLElement, source: Element): Promise<void> {
  try {
    await navigator.clipboard.writeText(isField(source) ? source.value : source.textContent.trim());
  } catch {
    // Browsers offer the clipboard only over HTTPS or on localhost.
    if (isField(source)) source.select();
    else getSelection()?.selectAllChildren(source);
    if (!document.execCommand("copy")) return showFailure("The browser would not copy it. It is selected: copy it by hand.");
  }
  if (button.hasAttribute("data-copied")) return;
  const label = [...button.childNodes];
  button.setAttribute("aria-live", "polite");
  button.toggleAttribute("data-copied", true);
  button.replaceChildren("Copied");
  setTimeout(() => {
    button.replaceChildren(...label);
    button.removeAttribute("data-copied");
  }, 2000);
}

/** In a field with `data-enter`, Enter presses the button of that id, and not its form's first. */
function pressOwnButton(event: KeyboardEvent): void {
  const id = event.key === "Enter" && !event.isComposing && (event.target as HTMLElement).dataset.enter;
  if (!id) return;
  event.preventDefault();
  document.getElementById(id)?.click();
}

export function watchButtons(): void {
  document.addEventListener("keydown", pressOwnButton);
  document.addEventListener("click", (event) => {
    const button = (event.target as Element).closest<HTMLElement>("[data-copy], [data-fill]");
    if (!button) return;
    event.preventDefault();
    const other = document.querySelector(button.dataset.copy ?? button.dataset.fill ?? "");
    if (other && button.dataset.copy) {
      void copy(button, other);
    } else if (isField(other)) {
      other.value = button.dataset.value ?? "";
      other.dispatchEvent(new Event("input", { bubbles: true }));
      other.focus();
    }
  });
}
