package ops

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// AuditRecord says that an actor started an action.
type AuditRecord struct {
	At      time.Time   `json:"at"`
	Actor   string      `json:"actor" doc:"The token's name, the application's user or the operating system's user."`
	Address string      `json:"address" doc:"The client's IP address, or cli@HOST for the command line."`
	Action  AuditAction `json:"action"`
	Target  string      `json:"target" doc:"What the action applied to, as name=value pairs."`
}

// AuditFilter selects audit records. A zero field selects all.
type AuditFilter struct {
	Actor  string
	Action AuditAction
	Since  time.Time
	// Cursor is the previous page's Next.
	Cursor string
	// Limit is the page's size: [DefaultLimit] if zero, and at most [MaxLimit].
	Limit int
}

// AuditPage is part of the audit log.
type AuditPage struct {
	Records []AuditRecord `json:"records"`
	// Next is the cursor for the next page, and is empty on the last.
	Next string `json:"next,omitempty"`
}

// ListAudit returns one page of the audit records that match, newest first.
func (o *Ops) ListAudit(ctx context.Context, f AuditFilter) (AuditPage, error) {
	if f.Limit < 0 {
		return AuditPage{}, newErrorf(ErrInvalid, "AuditFilter.Limit cannot be negative, got %d", f.Limit)
	}
	limit := min(cmp.Or(f.Limit, DefaultLimit), MaxLimit)
	q := driver.AuditQuery{Actor: f.Actor, Action: string(f.Action), Since: f.Since, BeforeID: math.MaxInt64, Limit: limit + 1}
	if f.Cursor != "" {
		var err error
		if q.BeforeID, err = strconv.ParseInt(f.Cursor, 10, 64); err != nil {
			return AuditPage{}, newErrorf(ErrInvalid, "%.100q is not a cursor: use the previous page's next cursor", f.Cursor)
		}
	}
	stored, err := o.store.ListAuditRecords(ctx, q)
	if err != nil {
		return AuditPage{}, err
	}
	page := AuditPage{Records: []AuditRecord{}}
	if len(stored) > limit {
		stored, page.Next = stored[:limit], strconv.FormatInt(stored[limit-1].ID, 10)
	}
	for _, r := range stored {
		page.Records = append(page.Records, AuditRecord{r.At, r.Actor, r.Address, AuditAction(r.Action), r.Target})
	}
	return page, nil
}
