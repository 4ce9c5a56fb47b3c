// Package metrics exposes an inbox to Prometheus, under names that start with hookwell_.
//
// Counters and histograms are this process's own. Gauges are read from the store at
// each scrape, so every instance reports the same. Labels contain only configured
// names and fixed words, so no sender can add a series. With more than 200 sources or
// destinations, series at zero are omitted and the remaining names share their histograms.
package metrics

import (
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/ops"
)

// Metrics is a [prometheus.Collector]. Pass its Observer to the inbox, and then
// either register it with the application's registry or serve its Handler.
type Metrics struct {
	ops *ops.Ops

	requests, events, refusals, attempts            *prometheus.CounterVec
	requestDuration, attemptDuration, deliveryDelay *prometheus.HistogramVec

	sources      seriesCache[sourceSeries]
	destinations seriesCache[destinationSeries]
}

// New returns metrics that read their gauges through o.
func New(o *ops.Ops) *Metrics {
	newCounter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	newHistogram := func(name, help, label string, buckets ...float64) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	longBuckets := slices.Concat(prometheus.DefBuckets, []float64{30, 60, 300, 900})
	return &Metrics{
		ops:      o,
		requests: newCounter("hookwell_requests_total", "Requests that reached a source, by result.", "source", "result"),
		events:   newCounter("hookwell_events_total", "New events stored.", "source"),
		refusals: newCounter("hookwell_refusals_total", "Rejected requests, by reason.", "source", "reason"),
		attempts: newCounter("hookwell_attempts_total", "Attempts that ended, by result.", "destination", "result"),
		requestDuration: newHistogram("hookwell_request_duration_seconds", "Time to read, verify and store an authentic request.",
			"source", slices.Concat([]float64{.001, .0025}, prometheus.DefBuckets)...),
		attemptDuration: newHistogram("hookwell_attempt_duration_seconds", "Duration of an attempt.", "destination", longBuckets...),
		deliveryDelay: newHistogram("hookwell_delivery_delay_seconds", "Time from an event's arrival to its successful delivery.",
			"destination", slices.Concat(longBuckets, []float64{3600, 21600, 86400})...),
	}
}

// Observer returns the observer for [inbox.Config] that feeds the counters.
func (m *Metrics) Observer() inbox.Observer {
	return inbox.Observer{Request: m.observeRequest, Attempt: m.observeAttempt}
}

// Handler serves these metrics with those of the Go runtime and the process. It has no authentication.
func (m *Metrics) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func (m *Metrics) listVectors() []prometheus.Collector {
	return []prometheus.Collector{m.requests, m.events, m.refusals, m.attempts, m.requestDuration, m.attemptDuration, m.deliveryDelay}
}

// Describe implements [prometheus.Collector].
func (m *Metrics) Describe(out chan<- *prometheus.Desc) {
	describeGauges(out)
	for _, v := range m.listVectors() {
		v.Describe(out)
	}
}

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	m.collectGauges(out)
	for _, v := range m.listVectors() {
		v.Collect(out)
	}
}
