package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Erase irreversibly removes the content of the events that the filter selects: the request,
// its attempts' errors and output, and routing errors. The source, type, provider's ID and dedupe
// keys stay, so a resend is a duplicate. All of an event's pending, dead and unrouted deliveries
// are discarded, whichever the filter selects, and none can be replayed.
//
// Once it returns, no attempt starts. One in flight is cancelled when its worker next renews
// its lease, and its result is not recorded.
//
// On SQLite it then overwrites the file's free space and empties the write-ahead log, even if no
// event matches. So after an error, the same call completes the erasure. PostgreSQL keeps old
// row versions in its files until they are vacuumed and overwritten, and in its WAL.
func (o *Ops) Erase(ctx context.Context, f Filter, a Action) (Result, error) {
	q, err := o.startAction(ctx, AuditErase, f, a)
	if err != nil {
		return Result{}, err
	}
	result, err := o.applyAction(ctx, q, f, a, nil, func(s driver.Selection) ([]driver.Change, error) {
		return o.store.Erase(ctx, o.getStoreTime(), s, driver.EraseOptions{})
	})
	if err != nil || a.DryRun {
		return result, err
	}
	// The factor allows for the latency of a claim's response.
	claimsCheckedAt := time.Now().Add(2 * driver.MaxUncheckedClaimAge)
	if err := o.store.Scrub(ctx); err != nil {
		return result, fmt.Errorf("the events are erased, but copies may remain in the database's files until an erase completes: %w", err)
	}
	if len(result.Deliveries) > 0 {
		time.Sleep(time.Until(claimsCheckedAt))
	}
	return result, nil
}
