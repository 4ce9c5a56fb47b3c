package inbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/encryption"
	"github.com/go-hookwell/hookwell/internal/payload"
	"github.com/go-hookwell/hookwell/internal/policy"
)

// maxExcerptBytes bounds the error and the output that are kept with an attempt.
const maxExcerptBytes = 4096

var (
	errStopping     = errors.New("the inbox is stopping")
	errTimeout      = errors.New("timed out")
	errLeaseExpired = errors.New("the lease expired: the attempt's worker crashed, hung or lost its database connection")
	errAbandoned    = errors.New("the handler ignored the cancellation of its context, and may still be running")
	errNotStarted   = errors.New("the attempt was not started")
	errNotLoaded    = errors.New("the event could not be loaded")
	errExited       = errors.New("the handler's goroutine exited without returning")
)

// task is one attempt. Its goroutine sets err and result before it passes the task to the worker's
// loop.
type task struct {
	inbox       *Inbox
	destination *destination
	claim       driver.Claim
	state       *destinationState
	claimedAt   time.Time
	// start is nil until the attempt begins.
	start atomic.Pointer[attemptStart]
	// stored is a small event, and large a reference to a large one.
	stored *driver.Event
	large  *largeEvent
	// hasSlot is set while the task counts against Concurrency. The worker's mutex guards it.
	hasSlot bool

	ctx context.Context
	// cancel is safe to call from any goroutine.
	cancel context.CancelCauseFunc
	// leaseLost is set by the worker's loop once the store reports the lease as lost.
	leaseLost bool

	report atomic.Pointer[attemptReport]
	// recorded is set if the result was committed in its own transaction.
	recorded atomic.Bool
	err      error
	result   driver.Result
}

type attemptStart struct {
	byInboxClock, bySystemClock time.Time
	// releaseBody frees the body's share of the memory budgets. It may be nil, or be called again.
	releaseBody func()
}

type attemptReport struct {
	status int
	output string
}

// run calls the handler, and then onFinish, even after a panic or runtime.Goexit.
func (t *task) run(onFinish func(...*task)) {
	e, trace, release, loadErr := t.loadEvent()
	t.start.Store(&attemptStart{t.inbox.now(), time.Now(), release})
	if loadErr != nil {
		t.setResult(loadErr)
		onFinish(t)
		return
	}
	ctx, cancel := context.WithTimeoutCause(t.ctx, t.destination.Timeout, errTimeout)
	defer cancel()
	var endCallbacks []func(Outcome)
	err := errExited
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
		}
		t.setResult(withCancelCause(ctx, err, t.destination.Timeout))
		for _, end := range slices.Backward(endCallbacks) {
			end(t.buildOutcome())
		}
		release()
		onFinish(t)
	}()

	handlerCtx := ctx
	for _, o := range t.inbox.cfg.Observers {
		if o.Attempt != nil {
			var end func(Outcome)
			if handlerCtx, end = o.Attempt(handlerCtx, e, trace); end != nil {
				endCallbacks = append(endCallbacks, end)
			}
		}
	}
	err = t.destination.Handler(handlerCtx, e)
	// Unwrapping a nil pointer in an error panics. Here, that is only a failed attempt.
	_ = errors.Is(err, errExited)
}

// withCancelCause adds the cause of ctx's cancellation to err, since handlers often return only
// "context canceled".
func withCancelCause(ctx context.Context, err error, timeout time.Duration) error {
	switch cause := context.Cause(ctx); {
	case err == nil || cause == nil || errors.Is(err, driver.ErrTxEnded):
		return err
	case errors.Is(cause, errTimeout):
		return fmt.Errorf("no result within the timeout of %s: %w", timeout, err)
	default:
		return fmt.Errorf("%w: %w", cause, err)
	}
}

func (t *task) setResult(err error) {
	if t.recorded.Load() && err != nil {
		t.inbox.log.Error("a handler failed after its transaction had completed the delivery, which stays done: do all the work in one InTx",
			"destination", t.destination.Name, "event", t.claim.Lease.Event.String(), "error", formatError(err))
		err = nil
	}
	t.err, t.result = err, t.buildResult(err)
}

// buildResult returns the result of an attempt that ended with err.
func (t *task) buildResult(err error) driver.Result {
	r := driver.Result{Lease: t.claim.Lease, State: driver.Done}
	if errors.Is(err, errStopping) || errors.Is(err, errNotStarted) {
		r.State = driver.Ready
		return r
	}
	// A router counts a failure of the store as an attempt, so that mustRetryFirst is bounded.
	_, isKeyMissing := errors.AsType[encryption.MissingKeyError](err)
	if errors.Is(err, payload.ErrNewerFormat) || errors.Is(err, errNotLoaded) && (t.destination.router == nil || isKeyMissing) {
		// The delay is random, so that an instance that can read the event gets to claim it.
		r.State, r.Delay = driver.Waiting, t.inbox.cfg.Lease/6+rand.N(t.inbox.cfg.Lease/6)
		return r
	}
	start := t.start.Load()
	if start == nil {
		start = &attemptStart{t.inbox.now(), time.Now(), nil}
	}
	r.Attempt = &driver.Attempt{Number: t.claim.Attempt, At: start.byInboxClock, Duration: time.Since(start.bySystemClock)}
	if report := t.report.Load(); report != nil {
		r.Attempt.Status, r.Attempt.Output = report.status, report.output
	}
	if err == nil {
		return r
	}
	r.Attempt.Error = formatError(err)
	failure := classifyFailure(err, t.claim.AttemptSinceReplay)
	r.State, r.Delay = policy.DecideRetry(policy.Retry(t.destination.Retry), failure, t.inbox.cfg.Lease, rand.Float64())
	r.MinDelay = min(failure.RetryAfter, r.Delay)
	return r
}

func classifyFailure(err error, attempt int) policy.Failure {
	_, isPermanent := errors.AsType[permanentError](err)
	retryAfter, hasRetryAfter := errors.AsType[retryAfterError](err)
	return policy.Failure{
		Attempt: attempt, Permanent: isPermanent, Unavailable: isUnavailable(err), LeaseExpired: errors.Is(err, errLeaseExpired),
		RetryAfter: retryAfter.delay, HasRetryAfter: hasRetryAfter,
	}
}

func (t *task) buildOutcome() Outcome {
	o := Outcome{Err: t.err, Duration: time.Since(t.start.Load().bySystemClock), Dead: t.result.State == driver.Dead, Interrupted: t.result.Attempt == nil}
	if !o.Interrupted {
		o.Status = t.result.Attempt.Status
	}
	return o
}

// formatError returns err's message, truncated to maxExcerptBytes. It is never empty, since an
// empty message marks a success.
func formatError(err error) string {
	// Sprint survives an Error method that panics, as a typed nil's may.
	text := fmt.Sprint(err)
	if text == "" {
		return "an error with no message"
	}
	return text[:min(len(text), maxExcerptBytes)]
}
