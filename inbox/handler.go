package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Event is a stored event as a destination sees it. Its ID is the provider's.
type Event struct {
	hookwell.Event

	// InboxID is the ID that the inbox assigned, which operator commands take. It and the fields below
	// are not yet set when When and OrderBy run.
	InboxID    string
	ReceivedAt time.Time

	Destination string
	// Attempt counts from 1.
	Attempt int
	// IdempotencyKey is the same on every attempt of this delivery.
	IdempotencyKey string

	task *task
}

// Report records a status (such as an HTTP status or exit code) and up to 4 KiB of output with
// this attempt, for operators. A later call replaces both.
func (e Event) Report(status int, output []byte) {
	if e.task != nil {
		// Stores keep 32 bits, and an out-of-range value would fail the whole batch of results.
		e.task.report.Store(&attemptReport{int(int32(status)), string(output[:min(len(output), maxExcerptBytes)])})
	}
}

// Handler processes one attempt of a delivery, and returns nil for success. An error or a panic
// causes a retry, unless the error comes from [Permanent].
//
// It must return soon after ctx is cancelled: on timeout, when the lease is lost, and at shutdown.
// It may run more than once for an event; see [InTx]. Its goroutine is reused for other attempts,
// so it must unlock any OS thread that it locks.
type Handler func(ctx context.Context, e Event) error

// JSON returns a handler that decodes the event's JSON into a T. If decoding fails, the delivery
// is marked dead at once.
func JSON[T any](handle func(ctx context.Context, e Event, body T) error) Handler {
	return func(ctx context.Context, e Event) error {
		var body T
		raw, err := e.JSON()
		if err == nil {
			err = json.Unmarshal(raw, &body)
		}
		if err != nil {
			return Permanent(fmt.Errorf("decode the event as %T: %w", body, err))
		}
		return handle(ctx, e, body)
	}
}

// InTx returns a handler that runs in a transaction of the inbox's own store. Its
// writes and the delivery's completion commit together or not at all, so they
// take effect exactly once. It must not commit or roll back tx itself.
func InTx[Tx any](store driver.Transactor[Tx], handle func(ctx context.Context, tx Tx, e Event) error) Handler {
	return func(ctx context.Context, e Event) error {
		t := e.task
		if t == nil {
			return errors.New("a transactional handler runs only inside an inbox: test it with package hookwelltest")
		}
		t.state.txQueueLength.Add(1)
		dequeue := sync.OnceFunc(func() { t.state.txQueueLength.Add(-1) })
		defer dequeue()
		err := store.Transact(ctx,
			func(ctx context.Context, tx Tx) error { dequeue(); return handle(ctx, tx, e) },
			func() (time.Time, driver.Result) { return t.inbox.storeNow(), t.buildResult(nil) })
		if errors.Is(err, driver.ErrTxEnded) {
			return Permanent(err) // Its writes may have committed, so a retry could repeat them.
		}
		if err == nil {
			t.recorded.Store(true)
		}
		return err
	}
}

// JSONInTx is [JSON] and [InTx] together.
func JSONInTx[Tx, T any](store driver.Transactor[Tx], handle func(ctx context.Context, tx Tx, e Event, body T) error) Handler {
	return JSON(func(ctx context.Context, e Event, body T) error {
		return InTx(store, func(ctx context.Context, tx Tx, e Event) error { return handle(ctx, tx, e, body) })(ctx, e)
	})
}

// Permanent marks an error that no retry can fix. The delivery is marked dead at once.
func Permanent(err error) error {
	return permanentError{errorOrDefault(err, "the handler reported a permanent failure")}
}

// RetryAfter requests the next attempt after d instead of the backoff delay. The attempt still
// counts. The delay is capped at 30 days, or Retry.Max if longer. err, which may be nil, is
// recorded as the reason. Together with [Unavailable], it can only lengthen the backoff delay.
func RetryAfter(d time.Duration, err error) error {
	return retryAfterError{errorOrDefault(err, "the handler requested a later retry"), max(d, 0)}
}

// Unavailable marks an error that is caused by the service behind the handler, not by this event.
// After such errors from eight first attempts in a row, the destination's circuit breaker opens:
// it gets one attempt per second until an attempt has another outcome. The backoff delays that
// the outage caused then end.
func Unavailable(err error) error {
	return unavailableError{error: errorOrDefault(err, "the destination is unavailable")}
}

// Throttled is [Unavailable] for a service that limits its callers' rate, as with HTTP status
// 429. The destination's rate adapts to what the service accepts.
func Throttled(err error) error {
	return unavailableError{errorOrDefault(err, "the destination's rate limit was exceeded"), true}
}

type (
	permanentError   struct{ error }
	unavailableError struct {
		error
		isThrottled bool
	}
	retryAfterError struct {
		error
		delay time.Duration
	}
)

func (e permanentError) Unwrap() error   { return e.error }
func (e unavailableError) Unwrap() error { return e.error }
func (e retryAfterError) Unwrap() error  { return e.error }

func isUnavailable(err error) bool {
	_, ok := errors.AsType[unavailableError](err)
	return ok
}

func errorOrDefault(err error, message string) error {
	if err == nil {
		return errors.New(message)
	}
	return err
}
