// Keeps the page live, and makes pause, ranges, search and copying work in place.
import { drawCharts } from "./charts.js";
import { drawCursor } from "./cursor.js";
import { morph } from "./morph.js";
import { Stream } from "./stream.js";
import { labelCells } from "./tables.js";
import { adoptTitles } from "./tips.js";
import { sayTime } from "./words.js";

const root = document.documentElement;
const page = document.getElementById("page");
const stream = new Stream({ onPage: show, onLost: () => setLink("lost") });
let title = document.title;
let paused = false;
let left = false;

function prepare(element) {
  adoptTitles(element);
  labelCells(element);
  for (const time of element.querySelectorAll("time")) time.textContent = sayTime(time.dateTime);
}

function show(html) {
  const next = new DOMParser().parseFromString(html, "text/html");
  // A new version of the dashboard has other scripts and styles.
  const scriptOf = (doc) => doc.querySelector("script[type=module]").getAttribute("src");
  if (scriptOf(next) !== scriptOf(document)) return location.reload();
  prepare(next);
  morph(page, next.getElementById("page"));
  title = next.title;
  setLink(paused ? "paused" : "live");
  drawCharts();
  drawCursor();
}

function setLink(state) {
  root.dataset.link = state;
  document.title = { lost: "DISCONNECTED · poolwatch", paused: `PAUSED · ${title}` }[state] ?? title;
}

function follow() {
  if (page.dataset.stream && !left) stream.open(page.dataset.stream + location.search, paused);
}

// What is on the page is old, so only a new rendering may call it live, or end a disconnection.
function togglePause() {
  if (root.dataset.link === "lost") return;
  paused = !paused;
  if (!paused) return follow();
  stream.close();
  setLink("paused");
}

function withQuery(changes, base = location) {
  const url = new URL(base);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url;
}

function go(url) {
  history.pushState(null, "", url);
  follow();
}

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // The clipboard is offered only over HTTPS and on loopback; elsewhere the text is left selected.
  const copied = await navigator.clipboard?.writeText(source.textContent).then(() => true, () => false);
  if (copied) getSelection().removeAllRanges();
  button.textContent = copied ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("#pause, [data-copy], a[data-in-place]");
  if (target?.id === "pause") togglePause();
  else if (target?.dataset.copy) copy(target);
  else if (target && page.dataset.stream && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    go(target.href);
  }
});
document.addEventListener("input", ({ target }) => {
  if (target.type !== "search") return;
  history.replaceState(null, "", withQuery({ [target.name]: target.value, page: null }));
  follow();
});
// A time of day in a form is the reader's, like those on the page.
document.addEventListener("submit", ({ target }) => {
  if (target.elements.zone) target.elements.zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
});
// That link names what the charts are of, which the address may have left to the dashboard.
document.addEventListener("zoom", ({ detail }) => {
  const link = document.getElementById("fix-range");
  if (link) go(withQuery(detail, link.href));
});
document.addEventListener("visibilitychange", () => paused || follow());
addEventListener("popstate", follow);
// A page that is kept for Back still hears that it is hidden. A stream opened then would hold one of the browser's six connections.
addEventListener("pagehide", () => {
  left = true;
  stream.close();
});
addEventListener("pageshow", ({ persisted }) => {
  left = false;
  if (persisted) follow();
});

// A wall's screen must not go to sleep. Browsers grant this over HTTPS and on loopback, while the page is visible.
function stayAwake() {
  if (page.querySelector(".wall") && !document.hidden) navigator.wakeLock?.request().catch(() => {});
}
document.addEventListener("visibilitychange", stayAwake);

stayAwake();
prepare(page);
if (page.dataset.stream) setLink("live");
drawCharts();
follow();
