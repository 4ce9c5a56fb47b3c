//go:build linux

package main

import (
	"fmt"
	"time"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// engineSizes are the sizes of the engine set's workloads, which the tests reduce.
type engineSizes struct {
	// routeCount is the number of sources, each with one destination.
	routeCount                                           int
	idleTime                                             time.Duration
	largeBodySize                                        int
	failingEventCount, orderedEventCount, batchItemCount int
}

var defaultEngineSizes = engineSizes{
	routeCount: 10_000, idleTime: 10 * time.Second, largeBodySize: 24 << 20,
	failingEventCount: 60, orderedEventCount: 32_000, batchItemCount: 10_000,
}

func formatCount(n int) string { return formatNumber(float64(n)) }

// listEngineRows returns the workloads with many destinations, large bodies, failing destinations
// and a remote database.
func listEngineRows(o options) []row {
	var t table
	noFailedRequests := target{failedRequests, "", "≤", 0, false}
	for _, t.store = range []store{onSQLite, onPostgres} {
		w := newDefaultWorkload(t.store)
		w.settings = ""
		t.addRow("routes", formatCount(o.sizes.routeCount)+" sources and destinations, idle and then reloaded", totalMemory, newVariants(hookwellVariant, w.measureManyRoutes),
			newMaxTarget(2, cpu), newMaxTarget(300, totalMemory), newMaxTarget(1000, metricsTime), newMaxTarget(1000, statusTime), noFailedRequests)
		for _, body := range []struct {
			name       string
			newPadding func(int) []byte
		}{{"random", harness.NewRandomPadding}, {"compressible", harness.NewCompressiblePadding}} {
			t.addRow("large-"+body.name, fmt.Sprintf("Restart on sixteen %s %d MiB events for ten destinations", body.name, o.sizes.largeBodySize>>20), millis,
				newVariants(hookwellVariant, w.measureLargeBacklog(body.newPadding)), newMaxTarget(512, memory), noFailedRequests)
		}
		t.addRow("failing-events", fmt.Sprintf("A good event behind %d that get 503", o.sizes.failingEventCount), millis,
			newVariants(hookwellVariant, w.measureBehindFailures), target{millis, "", "≤", 3000, false})
		title, minRate := fmt.Sprintf("A destination that returns 429 above %d a second", acceptedRate), target{rate, "", "≥", 140, false}
		t.addRow("throttled", title, rate, newVariants(hookwellVariant, w.measureThrottled("")), minRate)
		t.addRow("retry-after", title+", with Retry-After: 1", rate, newVariants(hookwellVariant, w.measureThrottled("1")), minRate)
		title = "One request of " + formatCount(o.sizes.batchItemCount) + " debounced items"
		t.addRow("batch-one-key", title+" with one key", millis, newVariants(hookwellVariant, w.measureDebouncedBatch(1)), newMaxTarget(1000, maxLatency), noFailedRequests)
		t.addRow("batch-many-keys", title+" with a key each", millis, newVariants(hookwellVariant, w.measureDebouncedBatch(o.sizes.batchItemCount)), newMaxTarget(1000, maxLatency), noFailedRequests)
	}

	t.store = onPostgres
	w := newDefaultWorkload(onPostgres)
	for _, keyCount := range []int{16, 10_000} {
		t.addRow(fmt.Sprint("old-snapshot-", keyCount), fmt.Sprintf("%s events in order under %s keys, beside an old transaction", formatCount(o.sizes.orderedEventCount), formatCount(keyCount)), rate,
			compareWith(w.measureOrdered(keyCount, true), "without it", w.measureOrdered(keyCount, false)), newMinRatioTarget(0.5, "without it"))
	}
	w.isRemote, w.settings = true, ""
	t.addRow("remote-forward", "Request in to forward out through the latency proxy, at the default concurrency", rate,
		compareWith(w.measureForwarding(hookwellVariant), riverVariant, w.measureForwarding(riverVariant)), newMinRatioTarget(4, riverVariant))
	for _, c := range []struct {
		conns    int
		minRatio float64
	}{{4, 0.9}, {16, 0.9}, {256, 3.5}} {
		w.conns = c.conns
		t.addRow(fmt.Sprint("remote-intake-", c.conns), fmt.Sprintf("Intake through the latency proxy on %d connections", c.conns), rate,
			newIntakeVariants(w), newMinRatioTarget(c.minRatio, insertVariant))
	}
	return t.rows
}
