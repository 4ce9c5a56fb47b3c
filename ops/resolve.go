package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
)

// AmbiguousError means that several events share the provider's ID that was given.
type AmbiguousError struct {
	ID string
	// Matches are the newest of them, up to [DefaultLimit].
	Matches []Summary
}

func (e *AmbiguousError) Error() string {
	var choices strings.Builder
	for _, m := range e.Matches[:min(len(e.Matches), 5)] {
		fmt.Fprintf(&choices, ", %s (%s %.100q)", m.ID, m.Source, m.Type)
	}
	return fmt.Sprintf("several events have the ID %.100q: specify one by its inbox ID, such as %s", e.ID, strings.TrimPrefix(choices.String(), ", "))
}

// Resolve returns the one event with an inbox ID or a provider's ID, within a source unless
// that is empty. Its error wraps [ErrNotFound] for none, and is an [*AmbiguousError] for several.
func (o *Ops) Resolve(ctx context.Context, source, id string) (Summary, error) {
	found, prunedID, err := o.findByID(ctx, id)
	found = slices.DeleteFunc(found, func(e driver.Summary) bool { return source != "" && e.Source != source })
	switch {
	case err != nil:
		return Summary{}, err
	case prunedID != 0:
		return Summary{}, newErrorf(ErrNotFound, "an event with the ID %.100q arrived at %s, and retention has deleted it since", id, prunedID.Time().Format(time.RFC3339))
	case len(found) == 0 && source != "":
		return Summary{}, newErrorf(ErrNotFound, "no event of source %.100q has the ID %.100q", source, id)
	case len(found) == 0:
		return Summary{}, newErrorf(ErrNotFound, "no event has the ID %.100q", id)
	case len(found) == 1:
		return newSummary(found[0]), nil
	}
	ambiguous := &AmbiguousError{ID: id}
	for _, e := range found[:min(len(found), DefaultLimit)] {
		ambiguous.Matches = append(ambiguous.Matches, newSummary(e))
	}
	return Summary{}, ambiguous
}

// findByID returns the events with an inbox ID or a provider's ID, newest first. The inbox ID
// has precedence, so that a sender cannot hide an event by reusing it. prunedID is that
// of a deleted event whose dedupe key remains, or zero.
func (o *Ops) findByID(ctx context.Context, id string) (found []driver.Summary, prunedID driver.EventID, err error) {
	collect := func(ids ...driver.EventID) error {
		return o.scanSteps(ctx, driver.Query{Range: newUnboundedRange(), IDs: ids, Step: maxStep}, func(step []driver.Summary, _ driver.Range) (bool, error) {
			found = append(found, step...)
			return true, nil
		})
	}
	if inboxID, err := driver.ParseEventID(id); err == nil {
		if err := collect(inboxID); err != nil || len(found) > 0 {
			return found, 0, err
		}
	}
	prefix := hookwell.IDPrefix(id)
	keys, err := o.store.FindKeysByPrefix(ctx, prefix[:])
	if err != nil || len(keys) == 0 {
		return nil, 0, err
	}
	ids := make([]driver.EventID, len(keys))
	for i, k := range keys {
		ids[i] = k.Event
	}
	if err = collect(ids...); len(found) == 0 {
		prunedID = slices.Max(ids)
	}
	return slices.DeleteFunc(found, func(e driver.Summary) bool { return e.ProviderID != id }), prunedID, err
}
