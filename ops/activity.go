package ops

import (
	"context"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// maxWindow is the longest window of [Ops.Activity].
const maxWindow = 30 * 24 * time.Hour

// minuteWindow is the longest window with a step of one minute. Longer ones use an hour.
const minuteWindow = 6 * time.Hour

// Activity is a time series of counters.
type Activity struct {
	// Step is the length of each point: a minute or an hour.
	Step time.Duration `json:"step_ns"`
	// Points has no gaps. The last is the current, incomplete step.
	Points []Point `json:"points"`
	// Total sums the points.
	Total Point `json:"total"`
}

// Point contains the counts of one step.
type Point struct {
	Start time.Time `json:"start"`
	// These count events or requests.
	Accepted int64 `json:"accepted"`
	Repeated int64 `json:"repeated"`
	Refused  int64 `json:"refused"`
	Unstored int64 `json:"unstored"`
	// These count attempts. Dead ones are among the failed.
	Done   int64 `json:"done"`
	Failed int64 `json:"failed"`
	Dead   int64 `json:"dead"`
}

func (p *Point) add(t driver.Counter) {
	switch t.Kind {
	case driver.CounterAccepted:
		p.Accepted += t.Count
	case driver.CounterDuplicate:
		p.Repeated += t.Count
	case driver.CounterRejected:
		p.Refused += t.Count
	case driver.CounterUnstored:
		p.Unstored += t.Count
	case driver.CounterDone:
		p.Done += t.Count
	case driver.CounterFailed:
		p.Failed += t.Count
	case driver.CounterDead:
		p.Dead += t.Count
	}
}

// Activity returns the counts of the latest window of time, from a minute to 30 days, for plots.
func (o *Ops) Activity(ctx context.Context, window time.Duration) (*Activity, error) {
	if window < time.Minute || window > maxWindow {
		return nil, newErrorf(ErrInvalid, "window must be from 1 minute to 30 days, got %s", window)
	}
	a := &Activity{Step: time.Minute}
	if window > minuteWindow {
		a.Step = time.Hour
	}
	a.Points = make([]Point, (window+a.Step-1)/a.Step)
	a.Total.Start = o.Now().UTC().Truncate(a.Step).Add(-time.Duration(len(a.Points)-1) * a.Step)
	for i := range a.Points {
		a.Points[i].Start = a.Total.Start.Add(time.Duration(i) * a.Step)
	}
	counters, err := o.store.ListCounters(ctx, a.Step, a.Total.Start)
	if err != nil {
		return nil, err
	}
	for _, t := range counters {
		if i := int(t.Start.Sub(a.Total.Start) / a.Step); i < len(a.Points) && !strings.HasPrefix(t.Name, driver.RouterPrefix) {
			a.Points[i].add(t)
			a.Total.add(t)
		}
	}
	return a, nil
}
