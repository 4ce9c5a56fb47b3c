package inbox

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Observer receives callbacks from an inbox, for metrics, traces and logs. Either field may be
// nil. Its functions run synchronously and concurrently, and must be fast.
type Observer struct {
	// Request is called when a request reaches a source, and end after the response. trace, if not
	// empty, is stored with the request's events.
	Request func(r *http.Request, source string) (trace string, end func(Receipt))

	// Attempt is called before a handler, with the trace that was stored with the
	// event. It returns the handler's context, and end is called after the handler.
	Attempt func(ctx context.Context, e Event, trace string) (_ context.Context, end func(Outcome))
}

// Receipt is the result of a request. For a handshake it is empty.
type Receipt struct {
	// Events were stored or are duplicates. A batch has several.
	Events []Received
	// Refusal is set if the source rejected the request.
	Refusal *hookwell.Refusal
	// Err is set if the request was verified but got 503. A commit that timed out may still have
	// stored it, which makes the resend a duplicate.
	Err error
}

// Received is one event of a request.
type Received struct {
	hookwell.Event
	// InboxID identifies the event or, for a duplicate, its first copy.
	InboxID   string
	Duplicate bool
	// Destinations names those that got a delivery.
	Destinations []string
}

// Outcome is the result of an attempt.
type Outcome struct {
	// Err is nil for a success.
	Err error
	// Status is from [Event.Report].
	Status   int
	Duration time.Duration
	// Dead is set if no attempt follows.
	Dead bool
	// Interrupted is set if shutdown cancelled the attempt, which then does not count.
	Interrupted bool
}

// beginRequest calls each Observer.Request. The caller passes endCallbacks to endRequest.
func (b *Inbox) beginRequest(r *http.Request, source string) (trace string, endCallbacks []func(Receipt)) {
	for _, o := range b.cfg.Observers {
		if o.Request == nil {
			continue
		}
		t, end := o.Request(r, source)
		if t != "" {
			trace = t
		}
		if end != nil {
			endCallbacks = append(endCallbacks, end)
		}
	}
	return trace, endCallbacks
}

func (b *Inbox) endRequest(source string, receipt Receipt, endCallbacks []func(Receipt)) {
	if receipt.Refusal != nil {
		b.incrementCounter(driver.CounterRejected, source, string(receipt.Refusal.Reason))
	}
	for _, end := range slices.Backward(endCallbacks) {
		end(receipt)
	}
}

func newReceipt(events []Received, err error) Receipt {
	if refusal, ok := errors.AsType[*hookwell.Refusal](err); ok {
		return Receipt{Refusal: refusal}
	}
	return Receipt{Events: events, Err: err}
}
