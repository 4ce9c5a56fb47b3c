package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// maxDetailedNames bounds the sources, and the destinations, that have their own
	// histograms and series at zero. Those are about 70 lines for a pair.
	maxDetailedNames = 200
	// otherNamesLabel labels the histograms that the remaining names share. It is not a valid name.
	otherNamesLabel = "(other)"
)

// seriesCache has each name's series, to avoid a lookup by labels on the hot path.
type seriesCache[T any] struct {
	byName    sync.Map
	mutex     sync.Mutex
	nameCount int
}

// getOrCreate calls create once for each name. Its histogramLabel is name for the first maxDetailedNames.
func (c *seriesCache[T]) getOrCreate(name string, create func(histogramLabel string) *T) *T {
	if series, ok := c.byName.Load(name); ok {
		return series.(*T)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if series, ok := c.byName.Load(name); ok {
		return series.(*T)
	}
	histogramLabel := name
	if c.nameCount++; c.nameCount > maxDetailedNames {
		histogramLabel = otherNamesLabel
	}
	series := create(histogramLabel)
	c.byName.Store(name, series)
	return series
}

// lazyCounter creates its series at the first call.
type lazyCounter func() prometheus.Counter

func newLazyCounter(vector *prometheus.CounterVec, labels ...string) lazyCounter {
	return sync.OnceValue(func() prometheus.Counter { return vector.WithLabelValues(labels...) })
}

type sourceSeries struct {
	accepted, repeated, refused, unstored, handshake, events lazyCounter
	duration                                                 prometheus.Observer
}

// createCounters exposes the counters at zero, since rate() misses an increase from absent to one.
func (s *sourceSeries) createCounters() {
	for _, create := range [...]lazyCounter{s.accepted, s.repeated, s.refused, s.unstored, s.handshake, s.events} {
		create()
	}
}

func (m *Metrics) getSourceSeries(name string) *sourceSeries {
	return m.sources.getOrCreate(name, func(histogramLabel string) *sourceSeries {
		newCounter := func(result string) lazyCounter { return newLazyCounter(m.requests, name, result) }
		s := &sourceSeries{
			newCounter("accepted"), newCounter("repeated"), newCounter("refused"), newCounter("unstored"), newCounter("handshake"),
			newLazyCounter(m.events, name), m.requestDuration.WithLabelValues(histogramLabel),
		}
		s.unstored() // An alert rule must see its first increase.
		return s
	})
}

type destinationSeries struct {
	done, retry, dead, interrupted lazyCounter
	duration, delay                prometheus.Observer
}

func (d *destinationSeries) createCounters() {
	for _, create := range [...]lazyCounter{d.done, d.retry, d.dead, d.interrupted} {
		create()
	}
}

func (m *Metrics) getDestinationSeries(name string) *destinationSeries {
	return m.destinations.getOrCreate(name, func(histogramLabel string) *destinationSeries {
		newCounter := func(result string) lazyCounter { return newLazyCounter(m.attempts, name, result) }
		return &destinationSeries{
			newCounter("done"), newCounter("retry"), newCounter("dead"), newCounter("interrupted"),
			m.attemptDuration.WithLabelValues(histogramLabel), m.deliveryDelay.WithLabelValues(histogramLabel),
		}
	})
}
