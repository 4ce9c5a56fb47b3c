package sqlstore

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
)

const (
	// erasedText replaces an error message, since an empty one marks a success.
	erasedText = "(erased)"
	// revokedAttemptText is the error of an attempt whose lease an erasure revoked.
	revokedAttemptText = "the event was erased during this attempt, so its result is not recorded"
)

// buildErasedTest returns SQL that compares the column payload with the parameter marker, which is
// [payload.ErasedMarker]. It reads no payload of another length.
func buildErasedTest(marker string) string {
	return `CASE WHEN length(payload) = ` + strconv.Itoa(len(payload.ErasedMarker)) + ` THEN payload = ` + marker + ` ELSE FALSE END`
}

// SecureDeleter is a [Conn] that can zero the space that its statements free.
type SecureDeleter interface {
	// WithSecureDelete calls fn with that setting on.
	WithSecureDelete(ctx context.Context, fn func() error) error
}

// Erase implements driver.Archive.
func (s *Store) Erase(ctx context.Context, now time.Time, selection driver.Selection, options driver.EraseOptions) ([]driver.Change, error) {
	return s.runOperation(ctx, now, selection, func(set *changeSet) operation { return &erasure{changeSet: set, EraseOptions: options} })
}

type erasure struct {
	*changeSet
	driver.EraseOptions
	events       []int64
	orderingKeys []OrderingKey
}

func (op *erasure) plan(e selectedEvent) {
	isUndelivered := slices.ContainsFunc(e.deliveries, func(d driver.Delivery) bool { return d.State != driver.Done && d.State != driver.Superseded })
	if e.isErased || op.OnlyDelivered && isUndelivered || !op.add(driver.Change{Event: e.id, Destination: e.router}) {
		return
	}
	op.events = append(op.events, int64(e.id))
	for _, d := range e.deliveries {
		if d.State <= driver.Blocked && !strings.HasPrefix(d.Destination, driver.RouterPrefix) {
			op.changes = append(op.changes, driver.Change{Event: e.id, Destination: d.Destination})
		}
		if d.OrderingKeyHash != 0 && d.State.Pending() {
			op.orderingKeys = append(op.orderingKeys, OrderingKey{d.Destination, d.OrderingKeyHash})
		}
	}
}

func (op *erasure) apply(ctx context.Context, c Conn, now time.Time) error {
	if len(op.events) == 0 {
		return nil
	}
	erase := func() error {
		revokedAttempts, err := op.endDeliveries(ctx, c, now)
		if err == nil {
			err = op.replaceContent(ctx, c)
		}
		if err != nil {
			return err
		}
		return revokedAttempts.Insert(ctx, c)
	}
	if deleter, ok := c.(SecureDeleter); ok {
		return deleter.WithSecureDelete(ctx, erase)
	}
	return erase()
}

// endDeliveries revokes all leases, so that no result adds content later, and returns a history row for each.
func (op *erasure) endDeliveries(ctx context.Context, c Conn, now time.Time) (revokedAttempts Rows, err error) {
	// The "+ 0" stops the planner from using an index on state. A worker that is committing a claim
	// or a result holds its row, and this statement waits for it.
	const whereUnfinished = ` WHERE event = ANY($1) AND state + 0 <= {unrouted}`
	var (
		event       driver.EventID
		destination string
		state       driver.State
		number      int
	)
	err = c.Query(ctx, `UPDATE @deliveries SET fate = {discarded}, token = 0`+whereUnfinished+` RETURNING event, destination, state, attempts`,
		[]any{op.events}, []any{(*int64)(&event), &destination, (*int16)(&state), &number}, func() {
			if state == driver.Running {
				revokedAttempts.AddAttempt(event, destination, &driver.Attempt{Number: number, At: now, Error: revokedAttemptText})
			}
		})
	if err != nil {
		return revokedAttempts, err
	}
	// The handler may still be running, so the head of an ordered queue ends only when its lease expires.
	_, err = c.Exec(ctx, `
		UPDATE @deliveries SET state = {discarded}, due = 0, fate = NULL, token = NULL, position = NULL`+whereUnfinished+`
		AND (state + 0 <> {running} OR position IS NULL)`, op.events)
	if err != nil {
		return revokedAttempts, err
	}
	return revokedAttempts, promoteHeads(ctx, c, now, op.orderingKeys)
}

// replaceContent overwrites every column that contains a sender's content, or a response to it.
func (op *erasure) replaceContent(ctx context.Context, c Conn) error {
	for _, update := range [...]struct{ statement, replacement string }{
		{`UPDATE @events SET payload = $2 WHERE id = ANY($1)`, payload.ErasedMarker},
		{`UPDATE @deliveries SET fault = $2 WHERE event = ANY($1) AND length(fault) > 0`, erasedText},
		{`UPDATE @attempts SET error = $2 WHERE event = ANY($1) AND length(error) > 0`, erasedText},
		{`UPDATE @attempts SET output = $2 WHERE event = ANY($1) AND length(output) > 0`, ""},
	} {
		if _, err := c.Exec(ctx, update.statement, op.events, []byte(update.replacement)); err != nil {
			return err
		}
	}
	return nil
}

// Scrub implements driver.Archive for a database whose files a client cannot overwrite.
func (*Store) Scrub(context.Context) error { return nil }
