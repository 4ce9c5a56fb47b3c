package ops

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Filter selects the deliveries that meet all of its fields, and the events that
// have such a delivery. The zero Filter selects all.
type Filter struct {
	// IDs are inbox IDs or providers' IDs. Several events may share a provider's ID.
	IDs    []string
	Source string
	// Type is a pattern in which * matches any text, including dots.
	Type string
	// Destination and State are those of one delivery. An unknown destination is an [ErrNotFound].
	Destination string
	State       State
	// Since is inclusive and Until is not. Both compare the time of arrival, in milliseconds.
	Since, Until time.Time
	// Text must occur in the body, as received or as [hookwell.Event.JSON] decodes it. The search uses no index.
	Text string
	// DownTo and UpTo are the inbox IDs of the oldest and the newest event to select. See [Count].
	DownTo, UpTo string
}

// Empty reports whether f has no field set, apart from DownTo and UpTo.
func (f Filter) Empty() bool {
	return len(f.IDs) == 0 && f.Source == "" && f.Type == "" && f.Destination == "" && f.State == "" &&
		f.Since.IsZero() && f.Until.IsZero() && f.Text == ""
}

// buildQuery also authorizes and audits a text search, since every operation that takes a filter calls it.
func (o *Ops) buildQuery(ctx context.Context, f Filter) (driver.Query, error) {
	q := driver.Query{Range: newUnboundedRange(), Source: f.Source, Type: f.Type}
	if !utf8.ValidString(f.Source) || strings.ContainsRune(f.Source, 0) {
		return q, newErrorf(ErrInvalid, "%.100q cannot be the name of a source", f.Source)
	}
	if q.Destination = f.Destination; q.Destination != "" {
		if err := o.checkDestination(ctx, q.Destination); err != nil {
			return q, err
		}
	}
	if f.State != "" {
		i := slices.Index(stateNames[:], f.State)
		if i < 0 {
			return q, newErrorf(ErrInvalid, "%.100q is not a state: use one of %v", f.State, States())
		}
		q.State = new(driver.State(i))
	}
	q.From = driver.EventIDAt(f.Since)
	if !f.Until.IsZero() {
		q.To = driver.EventIDAt(f.Until)
	}
	if f.DownTo != "" {
		id, err := driver.ParseEventID(f.DownTo)
		if err != nil {
			return q, newErrorf(ErrInvalid, "%v", err)
		}
		q.From = max(q.From, id)
	}
	if f.UpTo != "" {
		id, err := driver.ParseEventID(f.UpTo)
		if err != nil {
			return q, newErrorf(ErrInvalid, "%v", err)
		}
		q.To = min(q.To-1, id) + 1
	}
	if len(f.IDs) > 0 {
		q.IDs = []driver.EventID{}
	}
	for _, id := range f.IDs {
		found, _, err := o.findByID(ctx, id)
		if err != nil {
			return q, err
		}
		for _, e := range found {
			q.IDs = append(q.IDs, e.ID)
		}
	}
	if f.Text != "" {
		return q, o.auditPolledRead(ctx, AuditSearchBodies, formatAuditSelection(f, q), f.Text)
	}
	return q, nil
}

func newUnboundedRange() driver.Range { return driver.Range{To: math.MaxInt64} }
