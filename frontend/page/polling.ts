/**
 * While a socket is not open, its element's `data-poll` address is asked for the same fragments. A reply's `X-Seen`
 * header comes back as `seen`, so that the server can answer 204 while nothing has changed. When the reader's
 * access has ended, the element gets the event `poll:refused`.
 */
declare const htmx: { swap: (target: Element, html: string, how: { swapStyle: string }) => void };

const EVERY_MS = 3000;

export function pollWithoutSockets(): void {
  // htmx would throw as it starts.
  if (!("WebSocket" in window)) for (const element of document.querySelectorAll("[ws-connect]")) element.removeAttribute("ws-connect");
  const open = new WeakSet<Element>();
  const asking = new WeakSet<Element>();
  const seen = new WeakMap<Element, string>();
  const answeredAt = (element: HTMLElement) => (element.dataset.polledAt = String(Date.now()));

  async function ask(element: HTMLElement): Promise<void> {
    const address = new URL(element.dataset.poll!, location.href);
    address.searchParams.set("seen", seen.get(element) ?? "");
    const reply = await fetch(address, { redirect: "manual", signal: AbortSignal.timeout(20_000) });
    if ([403, 404].includes(reply.status)) element.dispatchEvent(new Event("poll:refused", { bubbles: true }));
    if (!reply.ok) return;
    answeredAt(element);
    const fragments = document.createElement("template");
    fragments.innerHTML = await reply.text();
    if (reply.status === 204 || open.has(element)) return;
    seen.set(element, reply.headers.get("X-Seen") ?? "");
    for (const fragment of fragments.content.children) if (!fragment.hasAttribute("hx-swap-oob")) fragment.setAttribute("hx-swap-oob", "true");
    htmx.swap(element, fragments.innerHTML, { swapStyle: "none" });
  }

  document.addEventListener("htmx:wsOpen", ({ target }) => {
    open.add(target as Element);
    seen.delete(target as Element);
  });
  document.addEventListener("htmx:wsClose", ({ target }) => open.delete(target as Element));
  setInterval(() => {
    for (const element of document.querySelectorAll<HTMLElement>("[data-poll]")) {
      if (open.has(element) || asking.has(element)) continue;
      asking.add(element);
      void ask(element)
        .catch(() => undefined) // the page already says that it is reconnecting
        .finally(() => asking.delete(element));
    }
  }, EVERY_MS);
}

/** A page that is kept up to date by polling has no need to say that it is reconnecting. */
export const isPolled = (element: Element) => Date.now() - Number((element as HTMLElement).dataset.polledAt) < 3 * EVERY_MS;
