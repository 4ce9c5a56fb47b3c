import { confirmAction, outcome } from "./action.js";
import { eventPath, get, post } from "./api.js";
import { showBody } from "./body.js";
import { h, patch } from "./dom.js";
import { badge, empty, eventsLink, exactTime, poll, sentence, span, toast, when } from "./ui.js";

export function showEvent(main, id, signal) {
  const [top, work, body, request] = [h("div.stack"), h("div.stack"), h("section.card.body"), h("section.card")];
  let event;
  const refresh = poll(signal, 1000, async () => {
    try {
      event = await get(eventPath(id), { omit_body: true }, signal);
    } catch (error) {
      if (error.status !== 404 && error.status !== 409) throw error;
      event = {};
      return patch(main, h("section.card", empty("This event cannot be shown", h("p", `${sentence(error.message)}.`), h("a", { href: "#/events" }, "Show all events"))));
    }
    if (!top.isConnected) {
      main.append(top, h("div.split", h("div.stack", work, request), body));
      if (event.erased) patch(body, empty("This event's content was erased", h("p", "It cannot be replayed, and a resend is a duplicate.")));
      else if (event.damaged) patch(body, empty("The stored request is damaged", h("p", "Restore it from a backup.")));
      else if (event.redacted) patch(body, empty("The body is hidden", h("p", "Reading bodies, headers and output requires the role operator.")));
      else showBody(body, event.id, signal);
    }
    patch(top, heading(event, refresh), facts(event));
    patch(work, deliveries(event));
    patch(request, headers(event));
  }, () => !event || event.deliveries?.some((d) => d.state === "pending"));
}

function heading(e, refresh) {
  // Redoing a success has effects that nothing undoes, so only that is asked about.
  const succeeded = e.state === "done" || e.state === "superseded";
  async function replay() {
    if (succeeded) await confirmAction("replay", { id: e.id }, true);
    else toast(outcome("replay", await post("replay", { id: e.id })));
    refresh();
  }
  return h("div.heading",
    h("div.title",
      h("p.muted", h("a", { href: "#/events" }, "Events"), " / ", h("a", { href: eventsLink({ source: e.source }) }, e.source)),
      h("h1", h("span", e.type || h("i", "no type")), badge(e.state), e.erased && badge("erased"))),
    !e.erased && h("div.buttons",
      h("button", { id: "replay", class: e.state === "dead" && "primary", onclick: replay }, succeeded ? "Replay…" : "Replay"),
      ["pending", "dead", "unrouted"].includes(e.state) && h("button", { id: "discard", onclick: () => confirmAction("discard", { id: e.id }).then(refresh) }, "Discard…"),
      h("a.button", { href: `api/${eventPath(e.id)}/request`, download: true }, "Download request")));
}

const pairs = (kind, items) => h(`dl.${kind}`, items.map(([name, value]) => value && h("div", h("dt", name), h("dd", value))));

const facts = (e) =>
  pairs("card.facts", [
    ["Received", exactTime(e.received_at)],
    ["Provider's id", e.event_id && h("code", e.event_id)],
    ["Our id", h("code", e.id)],
    ["Secret that matched", e.secret_id && h("code", e.secret_id)],
    ["Trace", e.trace && h("code", e.trace.split("-")[1])],
  ]);

const headers = (e) => [
  h("header", h("h2", "Request ", h("code.muted", e.method, e.path && ` ${e.path}`, e.query && ` ?${e.query}`))),
  pairs("headers", Object.entries(e.headers ?? {}).map(([name, values]) => [name, values.join("\n")])),
];

const waitReasons = {
  removed: "Its destination is no longer configured.",
  paused: "Its destination is paused.",
  routing: "Replayed. A worker has yet to apply the current filters.",
  import: "Held until its import ends.",
  ordering_key: "Waiting behind an earlier event with the same key.",
  debounce: "Debounced.",
  retry: "Waiting to retry.",
  circuit_open: "The circuit breaker is open: its destination gets one attempt a second.",
  rate_limit: "Delayed by the rate limit.",
  worker: "Due now. It starts once a worker is free.",
};

function standing(d) {
  if (d.fault) return h("p.notice.bad", d.fault);
  if (d.stage === "waiting") return h("p", waitReasons[d.wait_reason], " Next attempt ", when(d.next_attempt), `, at ${exactTime(d.next_attempt)}.`);
  if (d.state === "dead") return h("p", "No attempt is left. Mend the cause, then replay.");
  if (d.state === "superseded") return h("p", "A later event of the same burst took its place.");
  return d.stage && h("p", waitReasons[d.wait_reason] ?? "An attempt is running.");
}

function deliveries(e) {
  if (!e.deliveries.length && !e.erased) {
    return h("section.card", empty("No destination wanted this event", h("p", "It is kept. Add a destination that takes its type, then replay it.")));
  }
  const urgency = (d) => ["pending", "dead"].indexOf(d.state);
  return e.deliveries.toSorted((a, b) => urgency(b) - urgency(a)).map((d) =>
    h("section.card.delivery",
      h("header", h("h2", d.rerouting ? "Routing again" : ["Delivery to ", d.destination]), badge(d.state)),
      h("div.standing", standing(d)),
      d.attempts.toReversed().map(attempt)));
}

const attempt = (a, i) =>
  h("details", { open: i === 0 },
    h("summary",
      h("b", `Attempt ${a.number}`),
      badge((a.error ? "failed" : "succeeded") + (a.status > 0 ? ` · ${a.status}` : ""), a.error ? "bad" : "good"),
      h("span.muted", `took ${span(a.duration_ns / 1e6)}, `, when(a.at))),
    a.error && h("pre.error", a.error),
    a.output && h("pre", { tabindex: 0 }, a.output));
