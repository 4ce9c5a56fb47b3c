package postgres

import (
	"math"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// cursorMargin allows for a transaction that commits some time after it read the clock.
const cursorMargin = 100 * time.Millisecond

// claimCursor bounds one destination's index scans from below, in Unix microseconds.
//
// Until a vacuum removes them, the index keeps an entry for each state that a delivery
// has had, and while any old transaction is open each entry costs a heap fetch.
// A ready delivery that commits below minDue is found by the next sweep, which
// ignores that bound. No lease starts below minExpiry: see selectState.
type claimCursor struct{ minDue, minExpiry, setAt int64 }

var noCursor = claimCursor{minDue: math.MinInt64, minExpiry: math.MinInt64}

type claimCursors struct{ byDestination sync.Map }

func (c *claimCursors) get(work *driver.WorkRequest, request *driver.ClaimRequest) claimCursor {
	stored, ok := c.byDestination.Load(request.Destination)
	// An injected clock may go anywhere.
	if !ok || request.Sweep || !work.Now.IsZero() {
		return noCursor
	}
	cursor := stored.(claimCursor)
	if request.Order != driver.OldestFirst {
		cursor.minDue = noCursor.minDue
	}
	return cursor
}

// advance moves a cursor to what a committed request saw.
func (c *claimCursors) advance(claimer *claimer) {
	request, margin := claimer.request, cursorMargin.Microseconds()
	cursor := c.get(claimer.work, request)
	if request.Max > 0 && request.Order == driver.OldestFirst && request.Below == 0 {
		cursor.minDue = min(claimer.firstDue, claimer.now-margin)
	}
	cursor.minExpiry, cursor.setAt = min(claimer.firstExpiry, claimer.now+claimer.work.Lease.Microseconds()), claimer.now
	c.byDestination.Store(request.Destination, cursor)
}
