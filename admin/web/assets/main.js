// Routing, search and keys. The address's fragment says what is shown, so every view can be linked to.
import { get } from "./api.js";
import { showEvent } from "./event.js";
import { showEvents } from "./events.js";
import { showOverview } from "./overview.js";
import { switchTheme } from "./theme.js";
import { eventsLink, sentence, toast, trouble } from "./ui.js";

const main = document.querySelector("main");
const search = document.querySelector("#search input");
let view = new AbortController();

function route() {
  view.abort();
  view = new AbortController();
  const [, page, id, rest] = location.hash.match(/^#\/(events)(?:\/([^?]+))?(?:\?(.*))?$/) ?? [];
  const params = Object.fromEntries(new URLSearchParams(rest));
  document.querySelectorAll("nav a").forEach((link, i) => (link.ariaCurrent = i === (page ? 1 : 0) ? "page" : null));
  document.title = `${id ? "Event" : page ? "Events" : "Overview"} · Hookwell`;
  search.value = params.id ?? params.text ?? "";
  trouble();
  main.replaceChildren();
  if (id) showEvent(main, decodeURIComponent(id), view.signal);
  else if (page) showEvents(main, params, view.signal);
  else showOverview(main, view.signal);
}

search.form.onsubmit = async (submit) => {
  submit.preventDefault();
  const text = search.value.trim();
  const { events } = text ? await get("events", { id: text, limit: 2 }) : { events: [] };
  // A search of bodies keeps to the list's filters, which can make it far shorter.
  const { source, destination, type, state, since, until } = Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
  if (events.length === 1) location.hash = `#/events/${events[0].id}`;
  else location.hash = eventsLink(events.length ? { id: text } : { source, destination, type, state, since, until, text });
};

addEventListener("keydown", (key) => {
  if (key.ctrlKey || key.metaKey || key.altKey || key.target.closest("input, select, dialog")) return;
  const step = { j: 1, k: -1 }[key.key];
  if (step) {
    const rows = [...document.querySelectorAll("a.row")];
    rows[Math.max(rows.indexOf(document.activeElement) + step, 0)]?.focus();
  } else if (key.key === "/") {
    key.preventDefault();
    search.focus();
    search.select();
  }
});

addEventListener("unhandledrejection", ({ reason }) => reason.name === "AbortError" || toast(sentence(reason.message)));
addEventListener("hashchange", () => {
  route();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
document.getElementById("theme").onclick = switchTheme;
route();
