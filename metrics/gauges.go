package metrics

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/go-hookwell/hookwell/ops"
)

// storeTimeout leaves a scrape time to report the counters when the store stalls.
const storeTimeout = 3 * time.Second

var storeUp = prometheus.NewDesc("hookwell_store_up", "1 if the store responded to this scrape. If not, the other gauges are absent.", nil, nil)

type gauge[T any] struct {
	desc *prometheus.Desc
	read func(status T, now time.Time) float64
}

type (
	source      = ops.SourceStatus
	destination = ops.DestinationStatus
)

func newSourceDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"source"}, nil)
}

func newDestinationDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"destination"}, nil)
}

var sourceGauges = [...]gauge[source]{
	{newSourceDesc("hookwell_last_event_timestamp_seconds", "When the latest new event arrived, or 0 if none has."),
		func(s source, _ time.Time) float64 { return float64(max(s.Accepted.Last.Unix(), 0)) }},
	{newSourceDesc("hookwell_unrouted_events", "Stored events that matched no destination."),
		func(s source, _ time.Time) float64 { return float64(s.Unrouted.N) }},
}

var destinationGauges = [...]gauge[destination]{
	{newDestinationDesc("hookwell_pending_deliveries", "Unfinished deliveries, including running ones."),
		func(d destination, _ time.Time) float64 { return float64(d.Backlog.N) }},
	{newDestinationDesc("hookwell_running_deliveries", "Attempts in flight on all instances."),
		func(d destination, _ time.Time) float64 { return float64(d.Running) }},
	{newDestinationDesc("hookwell_dead_deliveries", "Deliveries that were marked dead, and wait for a replay or a discard."),
		func(d destination, _ time.Time) float64 { return float64(d.Dead.N) }},
	{newDestinationDesc("hookwell_oldest_pending_age_seconds", "Age of the oldest event with a pending delivery."),
		func(d destination, now time.Time) float64 { return getAgeSeconds(d.Oldest, now) }},
	{newDestinationDesc("hookwell_oldest_due_age_seconds", "How long the oldest due delivery has waited for a worker."),
		func(d destination, now time.Time) float64 { return getAgeSeconds(d.FirstDue, now) }},
	{newDestinationDesc("hookwell_destination_paused", "1 while an operator has the destination paused."),
		func(d destination, _ time.Time) float64 { return boolToFloat(d.Paused) }},
	{newDestinationDesc("hookwell_destination_stalled", "1 while deliveries are due and no worker makes an attempt."),
		func(d destination, _ time.Time) float64 { return boolToFloat(d.Health == ops.HealthStalled) }},
	{newDestinationDesc("hookwell_destination_down", "1 while the destination's circuit breaker is open."),
		func(d destination, _ time.Time) float64 { return boolToFloat(d.Down) }},
}

func getAgeSeconds(since, now time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(now.Sub(since), 0).Seconds()
}

func boolToFloat(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func describeGauges(out chan<- *prometheus.Desc) {
	out <- storeUp
	for _, g := range sourceGauges {
		out <- g.desc
	}
	for _, g := range destinationGauges {
		out <- g.desc
	}
}

func (m *Metrics) collectGauges(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	status, err := m.ops.Status(ctx)
	out <- prometheus.MustNewConstMetric(storeUp, prometheus.GaugeValue, boolToFloat(err == nil))
	if err != nil {
		return
	}
	// The last-event gauge of a removed source would trigger silence alerts indefinitely.
	sources := slices.DeleteFunc(status.Sources, func(s source) bool { return s.Removed })
	includeZeros := len(sources) <= maxDetailedNames
	for _, s := range sources {
		if includeZeros {
			m.getSourceSeries(s.Name).createCounters()
		}
		sendGauges(out, sourceGauges[:], s, s.Name, status.At, includeZeros)
	}
	includeZeros = len(status.Destinations) <= maxDetailedNames
	for _, d := range status.Destinations {
		if includeZeros {
			m.getDestinationSeries(d.Name).createCounters()
		}
		sendGauges(out, destinationGauges[:], d, d.Name, status.At, includeZeros)
	}
}

func sendGauges[T any](out chan<- prometheus.Metric, gauges []gauge[T], status T, name string, now time.Time, includeZeros bool) {
	for _, g := range gauges {
		if value := g.read(status, now); value != 0 || includeZeros {
			out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, value, name)
		}
	}
}
