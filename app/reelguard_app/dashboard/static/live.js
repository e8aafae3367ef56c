// Asks for the same page again, and swaps in those of its live parts that have changed.
import { isOn, say } from "./page.js";

const MIN_PAUSE_MS = 500;
const MAX_PAUSE_MS = 4000;
let pause = MIN_PAUSE_MS;

export function refreshSoon() {
  pause = MIN_PAUSE_MS;
}

export async function keepLive() {
  while (document.querySelector("[data-live]")) {
    await new Promise((resume) => setTimeout(resume, pause));
    pause = Math.min(pause * 1.25, MAX_PAUSE_MS);
    if (!document.hidden && isOn("live")) await refresh().catch(() => {});
  }
}

async function refresh() {
  const answer = await fetch(location.href);
  if (answer.redirected || answer.status === 404) return location.reload();
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  for (const old of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(old.id);
    if (fresh && fresh.outerHTML !== old.outerHTML && !isInUse(old)) swap(old, fresh);
  }
}

function isInUse(part) {
  const selection = getSelection();
  return !selection.isCollapsed && part.contains(selection.anchorNode);
}

function swap(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const target = focused?.getAttribute("href") ?? focused?.form?.getAttribute("action");
  const ended = !fresh.hasAttribute("data-live") && fresh.querySelector("[data-announce]");
  old.replaceWith(fresh);
  if (ended) say(`Finished: ${ended.textContent.replace(/\s+/g, " ").trim()}`);
  if (target) {
    const same = CSS.escape(target);
    fresh.querySelector(`a[href="${same}"], form[action="${same}"] button`)?.focus();
  }
  if (fresh.querySelector("progress")) refreshSoon();
}
