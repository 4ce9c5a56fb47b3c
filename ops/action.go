package ops

import (
	"context"
	"slices"
	"strconv"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Action adjusts a replay, a discard or an erasure.
type Action struct {
	// All allows an empty filter, which is otherwise rejected as a likely mistake.
	All bool
	// IncludeDone makes a replay redo successes and superseded deliveries too, each
	// under a new idempotency key.
	IncludeDone bool
	// Limit, unless zero, restricts the action to that many of the newest events that match.
	Limit int
	// DryRun returns the result without changing anything.
	DryRun bool
	// Plan, if set, records the changes of a dry run. A later real run with the
	// same Plan makes no others, even if events arrived or were marked dead in between.
	Plan *Plan
	// Progress, if set, is called with the totals after each commit.
	Progress func(Result)
}

// Replay runs the deliveries that the filter selects again, oldest first. A worker
// first applies their destination's current filters and ordering key, and discards
// those that it excludes. On a debounced destination, one with a newer event of its
// key is superseded, unless the filter has IDs.
//
// Dead deliveries get a new budget of attempts. Discarded ones run only if the filter
// has IDs or that state. A wait for a retry ends only if no other delivery of the event is replayed.
//
// An event is also offered to the filter's destination, or to all, if it has no delivery there.
// A filter with a state offers only [Unrouted] events or, without a destination, [Done] ones.
func (o *Ops) Replay(ctx context.Context, f Filter, a Action) (Result, error) {
	q, err := o.startAction(ctx, AuditReplay, f, a)
	if err != nil {
		return Result{}, err
	}
	selector := q.DeliveryFilter
	var predictor *offerPredictor
	if selector.Offers() {
		// The events that the destination lacks are candidates too.
		q.Destination, predictor = "", o.newOfferPredictor(f.Destination)
	}
	options := driver.ReplayOptions{IncludeDone: a.IncludeDone, NamedByID: len(f.IDs) > 0}
	return o.applyAction(ctx, q, f, a, predictor, func(s driver.Selection) ([]driver.Change, error) {
		s.DeliveryFilter = selector
		return o.store.Replay(ctx, o.getStoreTime(), s, options)
	})
}

// Discard ends the pending, dead and unrouted deliveries that the filter selects.
// An attempt in flight continues, and counts if it succeeds.
func (o *Ops) Discard(ctx context.Context, f Filter, a Action) (Result, error) {
	q, err := o.startAction(ctx, AuditDiscard, f, a)
	if err != nil {
		return Result{}, err
	}
	return o.applyAction(ctx, q, f, a, nil, func(s driver.Selection) ([]driver.Change, error) {
		s.DeliveryFilter = q.DeliveryFilter
		return o.store.Discard(ctx, o.getStoreTime(), s)
	})
}

// startAction returns the query of an action, and writes its audit record unless it is a dry run.
func (o *Ops) startAction(ctx context.Context, action AuditAction, f Filter, a Action) (driver.Query, error) {
	q, err := o.buildActionQuery(ctx, f, a)
	if err != nil || a.DryRun {
		return q, err
	}
	target := formatAuditSelection(f, q)
	if a.Limit > 0 {
		target += " limit=" + strconv.Itoa(a.Limit)
	}
	if a.IncludeDone {
		target += " include_done=true"
	}
	return q, o.RecordAudit(ctx, action, target)
}

func (o *Ops) buildActionQuery(ctx context.Context, f Filter, a Action) (driver.Query, error) {
	switch {
	case a.Limit < 0:
		return driver.Query{}, newErrorf(ErrInvalid, "Action.Limit must be >= 0, got %d", a.Limit)
	case f.Empty() && !a.All && a.Limit == 0:
		return driver.Query{}, newErrorf(ErrInvalid, "select the events by ID or with a filter, or set Action.All")
	}
	return o.buildOldestFirstQuery(ctx, f)
}

type applyFunc func(driver.Selection) ([]driver.Change, error)

// applyAction calls apply with each batch of the query's events. Predictor may be nil.
func (o *Ops) applyAction(ctx context.Context, q driver.Query, f Filter, a Action, predictor *offerPredictor, apply applyFunc) (Result, error) {
	result, followsPlan := Result{Deliveries: map[string]int{}}, a.Plan != nil && !a.DryRun
	switch {
	case followsPlan:
		q.Range = driver.Range{From: max(q.From, a.Plan.eventRange.From), To: min(q.To, a.Plan.eventRange.To)}
	case a.Limit > 0:
		candidates := q
		if q.Destination == "" && q.Source == "" {
			candidates.Source = o.getConfiguredDestinations()[f.Destination]
		}
		n, err := o.countEvents(ctx, candidates, f.Text, a.Limit)
		if err != nil {
			return result, err
		}
		q.From, _ = driver.ParseEventID(n.Oldest) // It is from EventID.String, unless nothing matches.
	}
	if a.Plan != nil && a.DryRun {
		*a.Plan = Plan{}
	}
	var throttle writeThrottle
	err := o.scanBatches(ctx, q, f.Text, func(_, found []driver.Summary) (bool, error) {
		if len(found) == 0 {
			return true, nil
		}
		predicted, err := predictor.predictDeliveries(ctx, found)
		if err != nil {
			return false, err
		}
		if f.Destination != "" {
			found = slices.DeleteFunc(slices.Clone(found), func(e driver.Summary) bool {
				_, hasDelivery := e.States[f.Destination]
				return !hasDelivery && isPredictedEmpty(predicted, e.ID)
			})
		}
		if len(found) == 0 {
			return true, nil
		}
		selection := driver.Selection{Events: collectIDs(found), DryRun: a.DryRun, Allow: func(change driver.Change) bool {
			return (!change.Offer || !isPredictedEmpty(predicted, change.Event)) && (!followsPlan || a.Plan.contains(change))
		}}
		applyBatch := func() error {
			changes, err := apply(selection)
			if err != nil {
				return err
			}
			if result.addBatch(len(found), changes, predicted); a.DryRun {
				result.Newest = found[len(found)-1].ID.String()
			}
			if a.DryRun && a.Plan != nil {
				a.Plan.addBatch(found, changes)
			}
			if a.Progress != nil {
				a.Progress(result)
			}
			return nil
		}
		if a.DryRun {
			return true, applyBatch()
		}
		return true, throttle.runCommit(ctx, applyBatch)
	})
	return result, err
}
