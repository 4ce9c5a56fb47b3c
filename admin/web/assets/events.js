import { confirmAction } from "./action.js";
import { eventPath, get } from "./api.js";
import { h, patch } from "./dom.js";
import { badge, choice, empty, eventsLink, exactTime, poll, sentence, table, when } from "./ui.js";

const states = ["", "pending", "done", "dead", "unrouted", "superseded", "discarded"];

/** Shows the filters, which stay in place, above a list that starts again when they change. */
export function showEvents(main, { id, text, source, destination, type, state, since, until }, signal) {
  const filter = { id, text, source, destination, type, state, since, until };
  const tabs = h("div.scroll");
  const list = h("section.card.events");
  let current, refresh;

  function change(changes) {
    Object.assign(filter, changes);
    history.replaceState(null, "", eventsLink(filter));
    patch(tabs, choice("State", states.map((s) => [s, sentence(s || "all")]), filter.state ?? "", (state) => change({ state })));
    current?.abort();
    current = new AbortController();
    refresh = showList(list, { ...filter }, AbortSignal.any([signal, current.signal]));
  }
  const bulk = (action) => h("button", { id: action, onclick: () => confirmAction(action, filter).then(refresh) }, `${sentence(action)} these…`);

  main.append(
    h("div.heading", h("h1", "Events"), h("div.buttons", bulk("replay"), bulk("discard"))),
    h("div.filters", tabs, fields(filter, change, signal)),
    list);
  change({});
}

function fields(filter, change, signal) {
  const option = (value, label = value) => h("option", { value: value || undefined, selected: value === filter.source }, label);
  const source = h("select", { name: "source", onchange: () => change({ source: source.selectedIndex ? source.value : "" }) },
    option("", "All"), filter.source && option(filter.source));
  const types = h("datalist", { id: "types" });
  get("kinds", {}, signal).then((kinds) => {
    const distinct = (field) => [...new Set(kinds.map((kind) => kind[field]))].filter((value) => value && value !== filter[field]);
    source.append(...distinct("source").map((name) => option(name)));
    patch(types, distinct("type").map((value) => h("option", { value })));
  });
  // The input takes local time, with no zone.
  const local = (at) => at > 0 && new Date(at - at.getTimezoneOffset() * 6e4).toISOString().slice(0, 16);
  const time = (name) => h("input", {
    type: "datetime-local", name, value: local(new Date(filter[name])), max: "9999-12-31T00:00",
    onchange: ({ target }) => change({ [name]: target.value && new Date(target.value).toISOString() }),
  });
  return h("div.fields",
    h("label", "Source", source),
    h("label", "Destination", h("input", { name: "destination", value: filter.destination, placeholder: "Any", onchange: ({ target }) => change({ destination: target.value.trim() }) })),
    h("label", "Type", h("input", { name: "type", list: "types", value: filter.type, placeholder: "Any, or invoice.*", onchange: ({ target }) => change({ type: target.value.trim() }) }), types),
    h("label", "From", time("since")),
    h("label", "To", time("until")));
}

const columns = [
  ["State", (e) => badge(e.erased ? "erased" : e.state), "state"],
  ["Type", (e) => h("a.row", { href: `#/events/${e.id}` }, e.type || h("i", "no type")), "type"],
  ["Source", (e) => e.source, "source"],
  ["Destinations", (e) => Object.entries(e.destinations).map(([name, state]) => `${name}: ${state}`).join(", "), "destinations"],
  ["Provider's id", (e) => h("code", e.event_id || "–"), "id"],
  ["Attempts", (e) => e.attempts, "number attempts"],
  ["Received", (e) => when(e.received_at), "number received"],
];

/** Keeps the first page live until the reader asks for more. It returns a way to start again. */
function showList(list, filter, signal) {
  let events = [], page = {}, paged = false, note, loading;

  async function load(cursor) {
    loading = new AbortController();
    if (filter.text) draw();
    try {
      page = await get("events", { ...filter, cursor }, AbortSignal.any([signal, loading.signal]));
      events = cursor ? [...events, ...page.events] : page.events;
      paged = Boolean(cursor);
      // The text may be the id of an event that retention has deleted, which the server can tell.
      if (filter.text && !events.length) note = await get(eventPath(filter.text), { omit_body: true }, signal).then(() => "", (e) => e.status === 404 && e.message);
    } finally {
      page.stopped = loading.signal.aborted;
      loading = null;
      if (!signal.aborted) draw();
    }
  }

  function draw() {
    const searching = loading && filter.text;
    patch(list,
      h("header",
        h("h2", filter.text ? ["Bodies that hold ", h("code", filter.text)] : filter.id ? ["Events with the id ", h("code", filter.id)] : "Newest first"),
        filter.text || filter.id ? h("a", { href: eventsLink({ ...filter, text: "", id: "" }) }, "Clear search") : !paged && h("span.live", "Live")),
      h("div", events.length ? table(columns, events) : !searching && !page.next && !page.stopped && page.events && nothing(filter, note)),
      (searching || page.next || page.stopped) && h("footer",
        h("span.muted", searching ? "Searching…" : page.stopped ? "The search was stopped." : page.searched_to && `Searched back to ${exactTime(page.searched_to)}.`),
        h("button", { onclick: () => (searching ? loading.abort() : loading || load(page.next)) }, searching ? "Stop" : filter.text ? "Search further" : "Show older")));
  }

  // Rows stay still under the pointer and the keyboard, and a search of bodies costs too much to repeat.
  const live = () => !paged && !filter.text && !loading && !list.querySelector("tbody:hover, tbody:focus-within");
  return poll(signal, 2000, () => load(), live);
}

function nothing(filter, note) {
  const { state, ...others } = filter;
  if (state === "dead" && !Object.values(others).some(Boolean)) return empty("No dead events", h("p", "Events that run out of attempts wait here for a replay."));
  if (!Object.values(filter).some(Boolean)) return empty("No events yet", h("p", "Each one shows here as it arrives. Send a signed sample with ", h("code", "hookwell send"), "."));
  return empty("No events match",
    h("p", note && `${sentence(note)}. `, filter.text ? "Text in a body must match exactly, capitals too." : "Widen the time, or take a filter away."),
    h("a", { href: "#/events" }, "Show all events"));
}
