// Comforts only: every page works without this.
"use strict";
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
document.documentElement.classList.add("scripted");

// A sign-in link's secret is its fragment. It moves into the form, and out of the history.
function takeSecret() {
  if (!one("#secret") || location.hash.length < 2) return one("#secret")?.focus();
  one("#secret").value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  one("#sign-in").focus();
}
takeSecret();
addEventListener("hashchange", takeSecret);

addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
addEventListener("change", (event) => {
  if (event.target.matches("[data-submit]")) event.target.form.requestSubmit();
});
// The playground teaches the text that was previewed, so an edit ends the offer.
addEventListener("input", () => one("#teach")?.closest(".preview").remove());

// Live pages fetch themselves. They hold still under the pointer or the focus, so that a
// click never lands on a row that has just moved there.
let live = true;
function showLive(state = live ? "Live" : "Paused") {
  const button = one("[data-live]");
  Object.assign(button, { hidden: false, ariaPressed: String(state === "Live"), textContent: state });
}
const inUse = () =>
  matchMedia("(hover: hover)").matches && one("[data-row]:hover, .plot:hover") ||
  one("[data-refresh] :focus-visible, [data-row]:focus, [data-refresh] details[open]") ||
  String(getSelection());
async function refresh() {
  if (live && !document.hidden) {
    try {
      if (!inUse()) {
        const reply = await fetch(location.href, { headers: { "X-Thymus-Refresh": "1" } });
        if (reply.redirected) return location.reload();
        if (!reply.ok) throw new Error(reply.statusText);
        const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
        if (live && !inUse()) all("[data-refresh]").forEach((old) => old.replaceWith(fresh.getElementById(old.id)));
      }
      showLive(live && inUse() ? "Holding" : undefined);
    } catch {
      showLive("Offline");
    }
  }
  setTimeout(refresh, 1000 * one("[data-live]").dataset.live);
}
if (one("[data-live]")) {
  showLive();
  setTimeout(refresh, 1000 * one("[data-live]").dataset.live);
  addEventListener("click", (event) => {
    if (!event.target.matches("[data-live]")) return;
    live = !live;
    showLive();
  });
}

// The keyboard moves the focus over rows, and presses the focused row's buttons.
function focusRow(index) {
  const rows = all("[data-row]");
  rows[Math.max(0, Math.min(index, rows.length - 1))]?.focus();
}
addEventListener("keydown", (event) => {
  if (event.key === "Escape") return document.activeElement.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  const row = event.target.closest("[data-row]");
  const index = all("[data-row]").indexOf(row);
  if (event.key === "j" || event.key === "k") {
    focusRow(index + (event.key === "j" ? 1 : -1));
  } else if (event.key === "/" && one("[type=search]")) {
    event.preventDefault();
    one("[type=search]").focus();
  } else if (event.key === "Enter" && event.target === row) {
    one("[data-open]", row)?.click();
  } else if (row && !event.repeat && /^[a-z]$/.test(event.key)) {
    sessionStorage.answered = one("[data-queue]") ? index : 0;
    one(`[data-key=${event.key}]`, row)?.click();
  }
});
// After an answer, the next review has moved up into its place.
if (one("[data-queue]")) {
  focusRow(Number(sessionStorage.answered ?? 0));
  delete sessionStorage.answered;
}
