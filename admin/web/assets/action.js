// The dialog that counts, confirms and follows a replay or a discard.
import { post, progressOf } from "./api.js";
import { h, patch } from "./dom.js";
import { exactTime, number, plural, sentence, toast } from "./ui.js";

const effects = {
  replay: "Dead deliveries start again with all their attempts, if their destination's current filters take the event.",
  discard: "These deliveries will not run. A replay can bring them back until retention deletes them.",
};

const formatDeliveries = ({ deliveries = {} }) => Object.entries(deliveries).map(([name, count]) => `${name}: ${number(count)}`).join(", ");

export function outcome(action, { matched, changed, rerouted }) {
  if (action === "discard") return `Discarded ${plural(changed, "event")}.` + (matched > changed ? ` ${number(matched - changed)} had already ended.` : "");
  return [changed || !rerouted ? `Queued ${plural(changed, "event")} to run again.` : "", rerouted ? `Offered ${plural(rerouted, "event")} to any destination added since.` : ""].join(" ").trim();
}

function describe(filter) {
  const terms = Object.entries(filter).filter(([, value]) => value);
  if (!terms.length) return h("p.notice.warn", "No filter is set, so this takes every stored event.");
  return h("p.terms", terms.map(([name, value]) => h("code", `${name}: ${name === "since" || name === "until" ? exactTime(value) : value}`)));
}

/** Resolves once the dialog has closed. Closing it stops the work, and what is done stays done. */
export function confirmAction(action, filter, includeDone = false) {
  const work = new AbortController();
  const dialog = h("dialog.card", { "aria-labelledby": "question" });
  let count, progress, failure;

  function draw() {
    const ask = count?.matched > 0 && !progress && !failure;
    patch(dialog,
      h("h2", { id: "question" }, !count ? "Counting…" : count.matched ? `${sentence(action)} ${plural(count.matched, "event")}?` : "No events match"),
      describe(filter),
      h("div",
        ask && h("p", `Deliveries that will change: ${formatDeliveries(count) || "none"}.`),
        ask && count.offered > 0 && h("p", `${plural(count.offered, "event")} will be offered to ${filter.destination || "any destination added since"}.`),
        ask && h("p", effects[action]),
        ask && action === "replay" && h("label.check",
          h("input", { type: "checkbox", checked: includeDone, onclick: ({ target }) => void ((includeDone = target.checked), requestDryRun()) }),
          "Run successful deliveries again too, under new idempotency keys"),
        progress && [h("progress", { max: count.matched, value: progress.matched }), h("p.muted", { role: "status" }, `${number(progress.matched)} of ${number(count.matched)}`)],
        failure && h("p.notice.bad", { role: "alert" }, sentence(failure.message))),
      h("div.buttons",
        h("button", { onclick: () => dialog.close() }, failure ? "Close" : progress ? "Stop" : "Cancel"),
        ask && h(`button.${action === "discard" ? "danger" : "primary"}`, { id: "confirm", onclick: () => run().catch(fail) }, sentence(action))));
  }

  function fail(error) {
    failure = error;
    draw();
  }

  function requestDryRun() {
    count = null;
    draw();
    post(action, { ...filter, all: true, dry_run: true, include_done: includeDone }, work.signal).then((result) => ((count = result), draw()), fail);
  }

  async function run() {
    progress = { matched: 0, changed: 0 };
    draw();
    // up_to keeps out whatever has arrived since the count.
    for await (progress of progressOf(action, { ...filter, all: true, up_to: count.newest, include_done: includeDone }, work.signal)) draw();
    if (!progress.finished) throw new Error(progress.error ?? "the connection ended before the work did");
    dialog.close();
  }

  requestDryRun();
  document.body.append(dialog);
  dialog.showModal();
  addEventListener("hashchange", () => dialog.close(), { signal: work.signal });
  return new Promise((resolve) => {
    dialog.onclose = () => {
      work.abort();
      dialog.remove();
      if (progress) toast((progress.finished ? "" : "Stopped early. ") + outcome(action, progress));
      resolve();
    };
  });
}
