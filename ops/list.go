package ops

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Summary is an event without its request and attempts.
type Summary struct {
	// ID is the inbox ID. EventID is the provider's ID, and may be empty.
	ID         string    `json:"id"`
	Source     string    `json:"source"`
	EventID    string    `json:"event_id"`
	Type       string    `json:"type"`
	State      State     `json:"state"`
	ReceivedAt time.Time `json:"received_at"`
	// Attempts is the highest attempt count among its deliveries.
	Attempts int `json:"attempts"`
	// Destinations has the state of each of its deliveries.
	Destinations map[string]State `json:"destinations"`
	// Erased is set if the request and the attempts' output were removed. See [Ops.Erase].
	Erased bool `json:"erased,omitempty"`
}

func newSummary(e driver.Summary) Summary {
	destinations := make(map[string]State, len(e.States))
	for name, state := range e.States {
		if !strings.HasPrefix(name, driver.RouterPrefix) {
			destinations[name] = getStateName(state)
		}
	}
	return Summary{e.ID.String(), e.Source, e.ProviderID, e.Type, getStateName(e.State), e.ID.Time(), e.Attempts, destinations, e.Erased}
}

// The default and the maximum of [Paging.Limit].
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// One page of a text search ends after about this many events, or this duration.
const (
	maxSearchEvents   = 20_000
	maxSearchDuration = time.Second
)

// Paging selects a page of a list.
type Paging struct {
	// Cursor is the previous page's Next. Any inbox ID is valid too.
	Cursor string
	// Limit is [DefaultLimit] if zero, and is capped at [MaxLimit].
	Limit       int
	OldestFirst bool
}

// Page is part of a list.
type Page struct {
	Events []Summary `json:"events"`
	// Next is the cursor for the next page, and is empty on the last.
	Next string `json:"next,omitempty"`
	// SearchedTo is set if a text search paused, at events of this time, before the
	// page was full. Next resumes the search.
	SearchedTo time.Time `json:"searched_to,omitzero"`
}

// List returns one page of the events that match, newest first unless p.OldestFirst is set.
func (o *Ops) List(ctx context.Context, f Filter, p Paging) (Page, error) {
	q, err := o.buildQuery(ctx, f)
	if err != nil {
		return Page{}, err
	}
	if p.Limit < 0 {
		return Page{}, newErrorf(ErrInvalid, "Paging.Limit cannot be negative, got %d", p.Limit)
	}
	limit := min(cmp.Or(p.Limit, DefaultLimit), MaxLimit)
	q.OldestFirst, q.Step = p.OldestFirst, limit+1
	if p.Cursor != "" {
		switch after, err := driver.ParseEventID(p.Cursor); {
		case err != nil:
			return Page{}, newErrorf(ErrInvalid, "%.100q is not a cursor: use the previous page's next cursor", p.Cursor)
		case p.OldestFirst:
			q.From = max(q.From, min(after, q.To-1)+1)
		default:
			q.To = min(q.To, after)
		}
	}
	page := Page{Events: []Summary{}}
	scannedCount, start := 0, time.Now()
	err = o.scanBatches(ctx, q, f.Text, func(batch, found []driver.Summary) (bool, error) {
		for _, e := range found {
			if len(page.Events) == limit {
				page.Next = page.Events[limit-1].ID
				return false, nil
			}
			page.Events = append(page.Events, newSummary(e))
		}
		if scannedCount += len(batch); f.Text != "" && (scannedCount >= maxSearchEvents || time.Since(start) > maxSearchDuration) {
			last := batch[len(batch)-1].ID
			page.Next, page.SearchedTo = last.String(), last.Time()
			return false, nil
		}
		return true, nil
	})
	return page, err
}

// Kind is a source and a type that stored events have.
type Kind struct {
	Source string `json:"source"`
	Type   string `json:"type"`
}

// Kinds returns the first [MaxLimit] kinds, by source and then type.
func (o *Ops) Kinds(ctx context.Context) ([]Kind, error) {
	stored, err := o.store.ListEventKinds(ctx, MaxLimit)
	kinds := make([]Kind, len(stored))
	for i, k := range stored {
		kinds[i] = Kind(k)
	}
	return kinds, err
}
