/** The count on the bell, desktop notifications, and times that are still to come. */
interface Unread {
  ids: number[];
  latest: { id: number; title: string; body: string; url: string }[];
  is_failing: boolean;
}

const EVERY_MS = 30_000;
const SOON_MS = 2000;
const MAX_ALERTS_AT_ONCE = 3;
const UNITS = [["day", 2 * 86400, 86400], ["hour", 90 * 60, 3600], ["minute", 60, 60]] as const;
const relative = new Intl.RelativeTimeFormat("en");

function refreshTimes(): void {
  for (const time of document.querySelectorAll<HTMLTimeElement>("time[data-until]")) {
    const seconds = (Date.parse(time.dateTime) - Date.now()) / 1000;
    const unit = UNITS.find(([, from]) => Math.abs(seconds) >= from);
    time.textContent = unit ? relative.format(Math.round(seconds / unit[2]), unit[0]) : "now";
    time.title = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
}

function show(title: string, body: string, url: string, tag: string): void {
  // Two tabs may both get here; the browser shows a tag once.
  new Notification(title, { body, tag }).addEventListener("click", () => window.open(url));
}

function watchBell(bell: HTMLAnchorElement): void {
  // It holds the notices already shown, and is there only once this person has opted in.
  const key = `handrail.desktop.${bell.dataset.person}`;
  const isOn = () => "Notification" in window && Notification.permission === "granted" && localStorage.getItem(key) !== null;
  let unread: number[] = [];
  let timer: number | undefined;

  function announce({ ids, latest }: Unread): void {
    const shown = new Set(localStorage.getItem(key)!.split(",").map(Number));
    const fresh = ids.filter((id) => !shown.has(id));
    if (!fresh.length) return;
    localStorage.setItem(key, [...fresh, ...shown].slice(0, 500).join());
    const told = latest.filter(({ id }) => fresh.includes(id));
    if (fresh.length > MAX_ALERTS_AT_ONCE || told.length < fresh.length) show(`${fresh.length} new in Handrail`, told[0]?.body ?? "", bell.href, "notices");
    else for (const notice of told) show(notice.title, notice.body, notice.url, `notice-${notice.id}`);
  }

  async function ask(): Promise<void> {
    if (document.hidden && !isOn()) return;
    const reply = await fetch(bell.dataset.unread!, { redirect: "manual", signal: AbortSignal.timeout(20_000) });
    if (!reply.ok) return;
    const news = (await reply.json()) as Unread;
    unread = news.ids;
    document.getElementById("notice-count")!.textContent = unread.length > 99 ? "99+" : String(unread.length || "");
    document.getElementById("notices-failing")!.hidden = !news.is_failing;
    if (isOn()) announce(news);
  }

  const askNow = () => void ask().catch(() => undefined); // the page already says when it is reconnecting
  function askSoon(): void {
    timer ??= window.setTimeout(() => {
      timer = undefined;
      askNow();
    }, SOON_MS);
  }

  askNow();
  setInterval(askNow, EVERY_MS);
  document.addEventListener("visibilitychange", askSoon);
  // The inbox's socket is open on every page, and most notices come with a change in the inbox.
  document.addEventListener("htmx:wsAfterMessage", ({ target }) => {
    if ((target as Element).matches("[ws-connect^='/ws/inbox/']")) askSoon();
  });

  const button = document.getElementById("desktop-switch");
  if (!button) return;
  function describe(): void {
    const canAsk = "Notification" in window && window.isSecureContext;
    const isBlocked = canAsk && Notification.permission === "denied";
    let words = `Desktop notifications are ${isOn() ? "on" : "off"}. They come while Handrail is open in a tab.`;
    if (!canAsk) words = "This browser cannot show desktop notifications here. They need an https address.";
    if (isBlocked) words = "This browser blocks notifications from Handrail. Allow them in its settings for this site, then reload.";
    document.getElementById("desktop-state")!.textContent = words;
    button!.hidden = !canAsk || isBlocked;
    button!.textContent = `Turn ${isOn() ? "off" : "on"} desktop notifications`;
  }
  async function toggle(): Promise<void> {
    if (isOn()) localStorage.removeItem(key);
    else if ((await Notification.requestPermission()) === "granted") localStorage.setItem(key, unread.join());
    describe();
  }
  describe();
  button.addEventListener("click", () => void toggle());
}

export function watchAlerts(): void {
  refreshTimes();
  setInterval(refreshTimes, 15_000);
  const bell = document.querySelector<HTMLAnchorElement>("a#bell");
  if (bell) watchBell(bell);
}
