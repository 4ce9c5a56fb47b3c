import { get, post } from "./api.js";
import { h, patch } from "./dom.js";
import { plot } from "./plot.js";
import { amount, badge, choice, empty, eventsLink, number, poll, span, table, toast, when } from "./ui.js";

const windows = [[60, "1 h"], [360, "6 h"], [1440, "24 h"], [10080, "7 d"], [43200, "30 d"]];
let minutes = 60;

export function showOverview(main, signal) {
  const refresh = poll(signal, 5000, async () => {
    const [status, activity] = await Promise.all([get("status", {}, signal), get("activity", { minutes }, signal)]);
    const pick = (value) => ((minutes = value), refresh());
    patch(main,
      h("div.heading", h("h1", "Overview"), choice("Time shown", windows, minutes, pick)),
      h("div.notices", notices(status)),
      h("div.plots",
        plot(activity, "accepted", "Accepted", "new events"),
        plot(activity, "repeated", "Repeated", "stored once"),
        plot(activity, "refused", "Refused", "requests"),
        plot(activity, "failed", "Failed", `of ${number(activity.total.failed + activity.total.done)} attempts`)),
      h("section.card", h("header", h("h2", "Destinations")), destinations(status, refresh)),
      h("section.card", h("header", h("h2", "Sources")), sources(status)));
  });
}

/** Says what needs the operator, the worst first. */
function notices(status) {
  const formatCode = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
  return status.problems.filter(({ severity }) => severity !== "info").map(({ severity, source, destination, state, message, hint = "" }) =>
    h(`p.notice.${severity === "error" ? "bad" : "warn"}`, h("span", formatCode(`${message} ${hint}`)),
      state && h("a", { href: eventsLink({ source, destination, state }) }, "Review")));
}

const healthTones = { removed: "warn", paused: "plain", stalled: "bad", down: "bad", failing: "warn", active: "good" };
const condition = (d) => badge(d.health, healthTones[d.health]);

const counted = (count, filter, tone) => (count.n ? h("a", { href: eventsLink(filter), class: tone }, amount(count)) : h("span.muted", "0"));

function destinations(status, refresh) {
  if (!status.destinations.length) {
    return empty("No destinations yet",
      h("p", "Events are stored, and stay unrouted. Start with ", h("code", "--forward URL"), " or add a destination to the configuration, then replay them."));
  }
  async function toggle(d) {
    await post(`destinations/${encodeURIComponent(d.name)}/${d.paused ? "resume" : "pause"}`);
    toast(d.paused ? `Resumed ${d.name}.` : `Paused ${d.name}. Its events are still received, and wait.`);
    refresh();
  }
  return table([
    ["Destination", (d) => [h("b", d.name), d.source && h("span.muted", ` from ${d.source}`)], "name"],
    ["State", condition],
    ["Backlog", (d) => counted(d.backlog, { destination: d.name, state: "pending" }), "number"],
    ["Oldest", (d) => (d.oldest ? span(Math.max(new Date(status.at) - new Date(d.oldest), 0)) : h("span.muted", "–")), "number"],
    ["Dead", (d) => counted(d.dead, { destination: d.name, state: "dead" }, "alarm"), "number"],
    ["Delivered", (d) => number(d.done.count), "number"],
    ["Last success", (d) => when(d.done.last), "number"],
    ["", (d) => h("button", { onclick: () => toggle(d), "aria-label": `${d.paused ? "Resume" : "Pause"} ${d.name}` }, d.paused ? "Resume" : "Pause"), "action"],
  ], status.destinations);
}

function sources(status) {
  const lines = (items, line) => (items.length ? h("ul", items.map((item) => h("li", line(item)))) : h("span.muted", "none"));
  return [
    status.sources.length > 0 && table([
      ["Source", (s) => [h("a", { href: eventsLink({ source: s.name }) }, h("b", s.name)), " ", s.removed && badge("removed", "warn")], "name"],
      ["Last event", (s) => when(s.accepted.last)],
      ["Accepted", (s) => number(s.accepted.count), "number"],
      ["Unrouted", (s) => counted(s.unrouted, { source: s.name, state: "unrouted" }), "number"],
      ["Refusals", (s) => lines(s.refusals, (r) => [h("code", r.reason), ` × ${number(r.count)} `, h("span.muted", when(r.last))]), "wide"],
      ["Secret last matched", (s) => lines(s.secrets, (u) => [u.position > 0 && `#${u.position} `, h("code", { title: "The secret's fingerprint" }, u.id), " ", h("span.muted", when(u.last))]), "wide"],
    ], status.sources),
    !status.sources.some((s) => s.accepted.count) &&
      empty("Waiting for the first event", h("p", "Point the provider at ", h("code", "/webhooks/SOURCE"), ", or send a signed sample with ", h("code", "hookwell send"), ".")),
  ];
}
