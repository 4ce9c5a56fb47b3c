//go:build linux

package main

import (
	"fmt"
	"slices"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// A metric is named by its unit.
type metric string

const (
	rate         metric = "per s"
	millis       metric = "ms"
	nanos        metric = "ns"
	p99          metric = "p99 ms"
	maxLatency   metric = "slowest ms"
	memory       metric = "peak MB"
	disk         metric = "disk B/event"
	bytesWritten metric = "B written/request"
	cpu          metric = "% of a core"

	totalMemory    metric = "MB with the database"
	metricsTime    metric = "ms for /metrics"
	statusTime     metric = "ms for /api/status"
	failedRequests metric = "requests without a 2xx"
)

type (
	sample map[metric]float64
	// trial takes one sample, and aborts if a correctness check fails.
	trial func(*trialRun) sample
)

// row compares variants by one metric. The first variant is Hookwell.
type row struct {
	name, title string
	metric      metric
	variants    []*variant
	targets     []target
}

type variant struct {
	name    string
	trial   trial
	samples []sample
	failed  bool
}

// target bounds the median of the first variant, divided by that of the variant named baseline if
// that is set. An aim is a goal beyond the required target.
type target struct {
	metric   metric
	baseline string
	// relation is ≥, ≤ or <.
	relation string
	bound    float64
	aim      bool
}

func newMinRatioTarget(times float64, baseline string) target {
	return target{rate, baseline, "≥", times, false}
}
func newRatioAim(times float64, baseline string) target {
	return target{rate, baseline, "≥", times, true}
}
func newMaxTarget(bound float64, m metric) target { return target{m, "", "<", bound, false} }

// The names of variants that several rows share.
const (
	hookwellVariant    = "Hookwell"
	insertVariant      = "one insert per request"
	riverVariant       = "River"
	verifyOnlyBaseline = "verify only"
)

type store struct{ name, title string }

var (
	onSQLite   = store{"sqlite", "SQLite"}
	onPostgres = store{"postgres", "PostgreSQL"}
)

// table collects rows. Unless store is zero, it adds the store to each name and title.
type table struct {
	store
	rows []row
}

func (t *table) addRow(name, title string, m metric, variants []*variant, targets ...target) {
	if t.store != (store{}) {
		name, title = name+"/"+t.name, title+", "+t.title
	}
	t.rows = append(t.rows, row{name, title, m, variants, targets})
}

func newVariants(name string, t trial) []*variant { return []*variant{{name: name, trial: t}} }

func compareWith(hookwellTrial trial, name string, t trial) []*variant {
	return slices.Concat(newVariants(hookwellVariant, hookwellTrial), newVariants(name, t))
}

func newIntakeVariants(w workload) []*variant {
	return compareWith(w.measureIntake(hookwellVariant), insertVariant, w.measureIntake(insertVariant))
}

// newDefaultWorkload returns the workload that each row modifies.
func newDefaultWorkload(on store) workload {
	return workload{store: on, conns: 64, size: 2048, destinations: 1, keyCount: 10_000, settings: "concurrency: 64"}
}

const orderedSettings = `concurrency: 64, when: "body.data.object.amount_due > 0", order_by: body.data.object.customer`

func listTargetRows(o options) []row {
	var t table
	goals := map[store]struct{ intake, forward []target }{
		onSQLite: {
			[]target{newMinRatioTarget(5, insertVariant), {p99, insertVariant, "<", 1, false}, newRatioAim(0.5, verifyOnlyBaseline), newMaxTarget(150, memory)},
			[]target{newMinRatioTarget(10, riverVariant)},
		},
		onPostgres: {[]target{newMinRatioTarget(2, insertVariant), newRatioAim(3, insertVariant)}, []target{newMinRatioTarget(4, riverVariant), newRatioAim(6, riverVariant)}},
	}
	for _, t.store = range []store{onSQLite, onPostgres} {
		w := newDefaultWorkload(t.store)
		singleConn, ordered := w, w
		singleConn.conns, ordered.settings = 1, orderedSettings
		t.addRow("intake", "Intake", rate, append(newIntakeVariants(w), newVariants(verifyOnlyBaseline, w.measureIntake(verifyOnlyBaseline))...), goals[t.store].intake...)
		t.addRow("forward", "Request in to forward out", rate, compareWith(w.measureForwarding(hookwellVariant), riverVariant, w.measureForwarding(riverVariant)), goals[t.store].forward...)
		t.addRow("keys", "Forwarding with a filter and 10,000 keys", rate,
			compareWith(ordered.measureForwarding(hookwellVariant), "with neither", w.measureForwarding(hookwellVariant)), newMinRatioTarget(0.6, "with neither"))
		encrypted := w
		encrypted.isEncrypted = true
		t.addRow("encrypted", "Intake with encryption at rest", rate,
			compareWith(encrypted.measureIntake(hookwellVariant), "without", w.measureIntake(hookwellVariant)), newMinRatioTarget(0.9, "without"))
		t.addRow("lone", "One connection", rate, newIntakeVariants(singleConn), newMinRatioTarget(1, insertVariant))
		t.addRow("idle", "Idle: from the request to its forward", millis, newVariants(hookwellVariant, singleConn.measureIdle), newMaxTarget(10, p99), newMaxTarget(1, cpu))

		large, small := w.withBacklog(o.backlog), w.withBacklog(o.backlog/10)
		titleSuffix, smaller := " with a backlog of "+formatNumber(float64(large.backlog)), "backlog of "+formatNumber(float64(small.backlog))
		for _, side := range []struct {
			name, title  string
			large, small trial
		}{{"backlog-in", "Intake", large.measureBacklogIntake, small.measureBacklogIntake}, {"backlog-out", "Draining", large.measureDrain, small.measureDrain}} {
			t.addRow(side.name, side.title+titleSuffix, rate, compareWith(side.large, smaller, side.small), newMinRatioTarget(0.8, smaller), newMaxTarget(150, memory))
		}
		for _, q := range adminQueries[:3] {
			t.addRow("admin-"+q.name, q.title+titleSuffix, millis, newVariants(hookwellVariant, large.measureQuery(q.paths)), newMaxTarget(100, millis))
		}
		t.addRow("dashboard", "Intake beside an open dashboard"+titleSuffix, rate, newVariants(hookwellVariant, large.measureIntakeWithDashboard), newMaxTarget(1000, maxLatency))
		t.addRow("replay", "Bulk replay, with the latency of intake beside it", rate, newVariants(hookwellVariant, small.measureReplay), newMaxTarget(1000, maxLatency))
	}

	t.store = store{}
	w := newDefaultWorkload(onSQLite)
	t.addRow("forged", "Rejecting forged requests", rate, compareWith(w.measureForged(hookwellVariant), verifyOnlyBaseline, w.measureForged(verifyOnlyBaseline)), newMinRatioTarget(0.9, verifyOnlyBaseline), newMaxTarget(10, bytesWritten))
	t.addRow("verify/github", "Source.Verify, github", nanos, compareWith(measureVerify("github"), "bare HMAC", measureBareHMAC),
		target{nanos, "bare HMAC", "≤", 1.15, false})
	t.addRow("verify/stripe", "Source.Verify, stripe", rate, compareWith(measureVerify("stripe"), "ConstructEvent", measureConstructEvent),
		newMinRatioTarget(20, "ConstructEvent"))
	return t.rows
}

// The first three have targets. The event that is looked up is among the oldest.
var adminQueries = []struct{ name, title, paths string }{
	{"overview", "Overview", "/api/status /api/activity"},
	{"list", "Filtered list", "/api/events?source=" + harness.Source + "&type=invoice.paid&state=pending"},
	{"lookup", "Lookup by provider ID", "/api/events/" + harness.FormatID(7)},
	{"newest", "Newest events", "/api/events"},
	{"kinds", "Sources and types", "/api/kinds"},
	{"count", "Count of a filter", "/api/count?state=pending"},
	{"no-state", "List by a state that no event has", "/api/events?state=dead"},
	{"no-type", "List by a type pattern that no event has", "/api/events?type=charge.*"},
	{"search", "Search for text that no body has", "/api/events?text=absent"},
	{"metrics", "Metrics", "/metrics"},
}

// schemeFamilies has one scheme for each signing method.
var schemeFamilies = []string{"standard", "github", "shopify", "slack", "twilio", "mailgun", "discord", "sendgrid", "wise", "netlify", "gitlab"}

func listWideRows(o options) []row {
	var t table
	for _, t.store = range []store{onSQLite, onPostgres} {
		newWorkload := func(change func(*workload)) workload {
			w := newDefaultWorkload(t.store)
			change(&w)
			return w
		}
		for _, b := range []struct {
			name        string
			size, conns int
		}{{"200B", 200, 64}, {"20KiB", 20 << 10, 64}, {"1MiB", 1 << 20, 16}, {"25MiB", 25 << 20, 2}} {
			t.addRow("size-"+b.name, fmt.Sprintf("Intake of %s bodies on %d connections", b.name, b.conns), rate,
				newIntakeVariants(newWorkload(func(w *workload) { w.size, w.conns = b.size, b.conns })))
		}
		for _, n := range []int{4, 16, 256, 1000} {
			t.addRow(fmt.Sprint("conns-", n), fmt.Sprintf("Intake on %d connections", n), rate, newIntakeVariants(newWorkload(func(w *workload) { w.conns = n })))
		}
		t.addRow("repeats", "Intake when nine requests in ten are duplicates", rate, newIntakeVariants(newWorkload(func(w *workload) { w.sendsPerEvent = 10 })))
		t.addRow("fan-out", "Deliveries to ten destinations", rate, newVariants(hookwellVariant, newWorkload(func(w *workload) { w.destinations = 10 }).measureForwarding(hookwellVariant)))
		for _, v := range []struct{ name, title, settings string }{
			{"default", "at the default concurrency", ""},
			{"filter", "with a filter", `concurrency: 64, when: "body.data.object.amount_due > 0"`},
			{"one-key", "in order under one key", "order_by: event.type"},
		} {
			t.addRow("forward-"+v.name, "Forwarding "+v.title, rate, newVariants(hookwellVariant, newWorkload(func(w *workload) { w.settings = v.settings }).measureForwarding(hookwellVariant)))
		}
		w := newDefaultWorkload(t.store)
		t.addRow("handler", "Request in to Go handler done", rate, newVariants(hookwellVariant, w.measureHandler(goHandler)))
		t.addRow("transaction", "Request in to transactional handler done", rate, newVariants(hookwellVariant, w.measureHandler(txHandler)))
		t.addRow("command", "Request in to command done", rate, newVariants(hookwellVariant, w.measureHandler(hookwellVariant)))

		large, small := w.withBacklog(o.backlog), w.withBacklog(o.backlog/10)
		on := " on " + formatNumber(float64(large.backlog)) + " events"
		t.addRow("retention", "Retention", rate, newVariants(hookwellVariant, small.measureRetention))
		t.addRow("export", "Export"+on, rate, newVariants(hookwellVariant, large.measureExport))
		t.addRow("start", "Start-up to the first response"+on, millis, newVariants(hookwellVariant, large.measureStartup))
		for _, q := range adminQueries[3:] {
			t.addRow("admin-"+q.name, q.title+on, millis, newVariants(hookwellVariant, large.measureQuery(q.paths)))
		}
	}
	t.store = store{}
	for _, scheme := range schemeFamilies {
		t.addRow("sample/"+scheme, "Source.Verify, "+scheme+", on its sample event", nanos, newVariants(hookwellVariant, measureVerifySample(scheme)))
		t.addRow("scheme/"+scheme, "Intake on SQLite, "+scheme+", of its sample event", rate, newVariants(hookwellVariant, newDefaultWorkload(onSQLite).measureSchemeIntake(scheme)))
	}
	return t.rows
}
