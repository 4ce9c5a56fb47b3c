package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/names"
	"github.com/go-hookwell/hookwell/internal/suggest"
)

// Pause stops all instances from starting attempts for a destination, until
// [Ops.Resume]. Events are still received, and attempts in flight finish.
func (o *Ops) Pause(ctx context.Context, destination string) error {
	return o.setPaused(ctx, destination, true)
}

// Resume undoes [Ops.Pause].
func (o *Ops) Resume(ctx context.Context, destination string) error {
	return o.setPaused(ctx, destination, false)
}

func (o *Ops) setPaused(ctx context.Context, destination string, paused bool) error {
	if err := o.checkDestination(ctx, destination); err != nil {
		return err
	}
	action := AuditResume
	if paused {
		action = AuditPause
	}
	if err := o.RecordAudit(ctx, action, formatAuditTarget("destination", destination)); err != nil {
		return err
	}
	return o.store.SetPaused(ctx, destination, paused)
}

// getConfiguredDestinations returns the source of each destination, or nil without [WithRoutes].
func (o *Ops) getConfiguredDestinations() map[string]string {
	if o.routes == nil {
		return nil
	}
	return o.routes().Destinations
}

// checkDestination returns an [ErrNotFound] unless the configuration or the store has the name.
func (o *Ops) checkDestination(ctx context.Context, name string) error {
	configured := o.getConfiguredDestinations()
	if _, ok := configured[name]; ok {
		return nil
	}
	stored, err := o.store.ListDestinations(ctx)
	if err != nil {
		return err
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(configured)), maps.Keys(stored))
	known = slices.DeleteFunc(known, func(name string) bool { return strings.HasPrefix(name, driver.RouterPrefix) })
	if slices.Sort(known); slices.Contains(known, name) {
		return nil
	}
	if names.IsValidDestination(name) {
		// After an import, a destination may have only done deliveries.
		q := driver.Query{Range: newUnboundedRange(), DeliveryFilter: driver.DeliveryFilter{Destination: name}, Step: 1}
		if found, _, err := o.store.Find(ctx, q); err != nil || len(found) > 0 {
			return err
		}
	}
	known = slices.Compact(known)
	hint := "the known ones are: " + suggest.FormatNames(known)
	if similar := suggest.FindSimilar(name, known); similar != "" {
		hint = fmt.Sprintf("did you mean %q? Otherwise, %s", similar, hint)
	}
	if o.routes == nil {
		hint += " (without the configuration, a new one is known once a worker has started with it)"
	}
	return newErrorf(ErrNotFound, "no destination is named %.100q: %s", name, hint)
}
