package ops

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// statusBuilder groups backlogs and counters by source and destination name.
type statusBuilder struct {
	now          time.Time
	sources      map[string]*SourceStatus
	destinations map[string]*DestinationStatus
	// queues has the backlogs of each destination and of its router, if they have a pending delivery.
	queues map[string][]driver.Backlog
}

// newStatusBuilder starts from backlogs, whose counts it caps at limit.
func newStatusBuilder(now time.Time, backlogs []driver.Backlog, limit int64) statusBuilder {
	b := statusBuilder{now, map[string]*SourceStatus{}, map[string]*DestinationStatus{}, map[string][]driver.Backlog{}}
	for _, backlog := range backlogs {
		b.addBacklog(backlog, limit)
	}
	return b
}

func (b statusBuilder) getSource(name string) *SourceStatus {
	if b.sources[name] == nil {
		b.sources[name] = &SourceStatus{Name: name, Refusals: []Refusal{}, Secrets: []SecretUse{}}
	}
	return b.sources[name]
}

func (b statusBuilder) getDestination(name string) *DestinationStatus {
	if b.destinations[name] == nil {
		b.destinations[name] = &DestinationStatus{Name: name}
	}
	return b.destinations[name]
}

func (b statusBuilder) addBacklog(l driver.Backlog, limit int64) {
	capCount := func(n int64) DeliveryCount { return DeliveryCount{min(n, limit), n > limit} }
	destination, isDestinationRouter := driver.ParseDestinationRouter(l.Destination)
	if l.Pending > 0 && (isDestinationRouter || !strings.HasPrefix(destination, driver.RouterPrefix)) {
		b.queues[destination] = append(b.queues[destination], l)
	}
	if isDestinationRouter {
		return // Its destination's backlog has the same events.
	}
	if name, ok := strings.CutPrefix(l.Destination, driver.RouterPrefix); ok {
		s := b.getSource(name)
		s.Unrouted, s.Rerouting, s.Unroutable = capCount(l.Unrouted), capCount(l.Pending), capCount(l.Dead)
		return
	}
	d := b.getDestination(l.Destination)
	d.Paused, d.Down, d.Running, d.FirstDue = l.Paused, l.CircuitOpen, l.Running, l.FirstDue
	if d.Backlog, d.Dead = capCount(l.Pending), capCount(l.Dead); l.Pending > 0 {
		d.Oldest = l.Oldest.Time()
	}
}

func (b statusBuilder) addCounters(counters []driver.Counter) {
	for _, counter := range counters {
		b.addCounter(counter)
	}
}

func (b statusBuilder) addCounter(t driver.Counter) {
	if strings.HasPrefix(t.Name, driver.RouterPrefix) {
		return
	}
	switch t.Kind {
	case driver.CounterAccepted:
		b.getSource(t.Name).Accepted.add(t)
	case driver.CounterDuplicate:
		b.getSource(t.Name).Repeated.add(t)
	case driver.CounterUnstored:
		b.getSource(t.Name).Unstored.add(t)
	case driver.CounterRejected:
		s := b.getSource(t.Name)
		s.Refused.add(t)
		s.Refusals = append(s.Refusals, Refusal{t.Detail, Counter{t.Count, t.Last}})
	case driver.CounterSecret:
		if s := b.getSource(t.Name); t.Detail != "" {
			s.Secrets = append(s.Secrets, SecretUse{ID: t.Detail, Counter: Counter{t.Count, t.Last}})
		}
	case driver.CounterDone:
		b.getDestination(t.Name).Done.add(t)
	case driver.CounterFailed:
		b.getDestination(t.Name).Failed.add(t)
	}
}

func (b statusBuilder) addConfiguredNames(r Routes) {
	for name := range r.Sources {
		b.getSource(name)
	}
	for name := range r.Destinations {
		b.getDestination(name)
	}
}

// applyRoutes adds what r says about the names that b has.
func (b statusBuilder) applyRoutes(r Routes) {
	for name, s := range b.sources {
		secrets, isConfigured := r.Sources[name]
		s.Removed = !isConfigured
		for i, id := range secrets {
			if used := slices.IndexFunc(s.Secrets, func(u SecretUse) bool { return u.ID == id }); used >= 0 {
				s.Secrets[used].Position = i + 1
			} else {
				s.Secrets = append(s.Secrets, SecretUse{ID: id, Position: i + 1})
			}
		}
	}
	for name, d := range b.destinations {
		source, isConfigured := r.Destinations[name]
		d.Removed, d.Source = !isConfigured, source
	}
}

// hasStalledDestination reports whether the data that was added so far shows a stall.
func (b statusBuilder) hasStalledDestination() bool {
	for name, queues := range b.queues {
		if d := b.destinations[name]; d != nil && !findStallStart(d, queues, b.now).IsZero() {
			return true
		}
	}
	return false
}

// build returns the status, without its problems.
func (b statusBuilder) build() *Status {
	status := &Status{At: b.now.UTC(), Sources: make([]SourceStatus, 0, len(b.sources)), Destinations: make([]DestinationStatus, 0, len(b.destinations))}
	for _, name := range slices.Sorted(maps.Keys(b.sources)) {
		s := b.sources[name]
		slices.SortStableFunc(s.Refusals, func(a, b Refusal) int { return b.Last.Compare(a.Last) })
		slices.SortStableFunc(s.Secrets, func(a, b SecretUse) int { return cmp.Or(b.Last.Compare(a.Last), a.Position-b.Position) })
		status.Sources = append(status.Sources, *s)
	}
	for _, name := range slices.Sorted(maps.Keys(b.destinations)) {
		// A removed destination is listed only while it is paused or has pending or dead deliveries.
		if d := b.destinations[name]; !d.Removed || d.Paused || d.Backlog.N+d.Dead.N > 0 {
			d.StalledSince = findStallStart(d, b.queues[name], b.now)
			d.Health = classifyHealth(d)
			status.Destinations = append(status.Destinations, *d)
		}
	}
	return status
}
