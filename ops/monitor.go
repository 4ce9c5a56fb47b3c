package ops

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/suggest"
)

// FindProblems is [Status.FindProblems] for a periodic check: it reads only what the rules need,
// so idle names cost almost nothing. It does not report a source as [ProblemRemoved].
func (o *Ops) FindProblems(ctx context.Context, thresholds Thresholds) ([]Problem, error) {
	b, err := o.readQueues(ctx, CountCap)
	if err == nil {
		err = o.addTotals(ctx, b, driver.CounterRejected, driver.CounterUnstored)
	}
	if err != nil {
		return nil, err
	}
	needsLastVerified := len(thresholds.MaxSilence) > 0
	for _, source := range b.sources {
		needsLastVerified = needsLastVerified || len(source.Refusals) > 0
	}
	if needsLastVerified {
		if err := o.addTotals(ctx, b, driver.CounterAccepted, driver.CounterDuplicate); err != nil {
			return nil, err
		}
	}
	if o.routes != nil {
		b.applyRoutes(o.routes())
	}
	problems := b.build().FindProblems(thresholds)
	return slices.DeleteFunc(problems, func(p Problem) bool { return p.Kind == ProblemRemoved && p.Source != "" }), nil
}

// readQueues reads the backlogs that are not empty, and what else determines whether they are stalled.
func (o *Ops) readQueues(ctx context.Context, limit int64) (statusBuilder, error) {
	backlogs, err := o.store.ListQueuedBacklogs(ctx, limit+1)
	if err != nil {
		return statusBuilder{}, err
	}
	b := newStatusBuilder(o.Now(), backlogs, limit)
	if o.routes != nil {
		b.applyRoutes(o.routes())
	}
	// The times of the latest attempts can only disprove a stall.
	if b.hasStalledDestination() {
		err = o.addTotals(ctx, b, driver.CounterDone, driver.CounterFailed)
	}
	return b, err
}

func (o *Ops) addTotals(ctx context.Context, b statusBuilder, kinds ...string) error {
	for _, kind := range kinds {
		counters, err := o.store.ListTotals(ctx, kind)
		if err != nil {
			return err
		}
		b.addCounters(counters)
	}
	return nil
}

const (
	stallCheckInterval = 15 * time.Second
	stallLogInterval   = 5 * time.Minute
)

// LogStalls logs an error every five minutes while a destination is [HealthStalled], and
// one line when none is any longer. It returns when ctx ends.
func (o *Ops) LogStalls(ctx context.Context, logger *slog.Logger) {
	var (
		previous []string
		loggedAt time.Time
	)
	for ticks := time.Tick(stallCheckInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		current, err := o.listStalledDestinations(ctx)
		if err != nil {
			continue // The inbox logs store errors.
		}
		// Two checks must agree, since old deliveries are due for a moment after a resume or an import.
		confirmed := slices.DeleteFunc(previous, func(name string) bool {
			_, found := slices.BinarySearch(current, name)
			return !found
		})
		switch {
		case len(confirmed) > 0 && time.Since(loggedAt) >= stallLogInterval:
			logger.Error("delivery is stalled: deliveries are due, and no worker attempts them",
				"destination_count", len(confirmed), "destinations", suggest.FormatNames(confirmed))
			loggedAt = time.Now()
		case len(current) == 0 && !loggedAt.IsZero():
			logger.Info("delivery is no longer stalled")
			loggedAt = time.Time{}
		}
		previous = current
	}
}

// listStalledDestinations returns sorted names.
func (o *Ops) listStalledDestinations(ctx context.Context) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, stallCheckInterval)
	defer cancel()
	b, err := o.readQueues(ctx, 1)
	if err != nil {
		return nil, err
	}
	for _, d := range b.build().Destinations {
		if d.Health == HealthStalled {
			names = append(names, d.Name)
		}
	}
	return names, nil
}
