package inbox_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestRetriesWithBackoffUntilDead(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: recorder.Wrap(inboxtest.NewHandler(errHandler)), Retry: inbox.Retry{Attempts: 3, Initial: 5 * time.Second}})
		stop := f.startWorker()
		f.sendIDs("a")
		advanceTime(time.Minute)
		recorder.requireAttempts(t, "a#1", "a#2", "a#3")
		recorder.requireGap(t, 0, 4500*time.Millisecond, 5700*time.Millisecond)
		recorder.requireGap(t, 1, 9*time.Second, 11200*time.Millisecond)
		inboxtest.RequireEqual(t, "the idempotency key", recorder.Calls()[2].IdempotencyKey, recorder.Calls()[0].IdempotencyKey)
		f.requireStates(driver.Dead)
		f.requireAttemptErrors("handler failed", "handler failed", "handler failed")
		inboxtest.RequireNoError(t, stop())
		inboxtest.RequireEqual(t, "counts", f.listCounterTotals()[1:3], []string{"dead app  1", "failed app  3"})
		inboxtest.RequireEqual(t, "log lines", f.Logs.Count("a delivery is dead"), 1)
	})
}

func TestRetryDelayShorterThanPollInterval(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: recorder.Wrap(onFirstAttempt(inboxtest.NewHandler(inbox.RetryAfter(10*time.Millisecond, nil))))})
		var slowOnce sync.Once
		f.store.interceptCalls("Work", func(c storeCall) error {
			if len(recorder.Calls()) == 1 { // The sync that records the delay is slow.
				slowOnce.Do(func() { time.Sleep(time.Millisecond) })
			}
			return c.invoke()
		})
		f.startWorker()
		f.sendIDs("a")
		advanceTime(time.Second)
		recorder.requireGap(t, 0, 10*time.Millisecond, 20*time.Millisecond)
	})
}

func TestDeliveryStateAfterHandlerFailure(t *testing.T) {
	type nilEmbeddedError struct{ error }
	for name, c := range map[string]struct {
		handler       inbox.Handler
		expectedError string
		// retryIn is when the second attempt is due, or zero if the delivery is dead.
		retryIn time.Duration
	}{
		"error":               {inboxtest.NewHandler(errHandler), "handler failed", time.Second},
		"empty error":         {inboxtest.NewHandler(errors.New("")), "no message", time.Second},
		"nil pointer error":   {inboxtest.NewHandler((*url.Error)(nil)), "nil pointer", time.Second},
		"error that panics":   {inboxtest.NewHandler(nilEmbeddedError{}), "PANIC", time.Second},
		"panic":               {func(context.Context, inbox.Event) error { panic("boom") }, "panic: boom", time.Second},
		"goexit":              {func(context.Context, inbox.Event) error { runtime.Goexit(); return nil }, "exited", time.Second},
		"timeout":             {newSlowHandler(time.Hour), "timeout of 30s", time.Second},
		"unavailable":         {inboxtest.NewHandler(inbox.Unavailable(nil)), "unavailable", time.Second},
		"permanent":           {inboxtest.NewHandler(fmt.Errorf("charge: %w", inbox.Permanent(errHandler))), "charge: the handler failed", 0},
		"permanent nil":       {inboxtest.NewHandler(inbox.Permanent(nil)), "permanent failure", 0},
		"retry after":         {inboxtest.NewHandler(inbox.Unavailable(inbox.RetryAfter(time.Hour, errHandler))), "handler failed", time.Hour},
		"retry sooner":        {inboxtest.NewHandler(inbox.RetryAfter(100*time.Millisecond, errHandler)), "handler failed", 100 * time.Millisecond},
		"unavailable, sooner": {inboxtest.NewHandler(inbox.Unavailable(inbox.RetryAfter(time.Millisecond, errHandler))), "handler failed", time.Second},
		"retry after forever": {inboxtest.NewHandler(inbox.RetryAfter(math.MaxInt64, nil)), "later retry", driver.MaxRequestedDelay},
		"JSON type mismatch": {
			inbox.JSON(func(context.Context, inbox.Event, []int) error { return nil }), "decode the event as []int", 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			runInBubble(t, func(_ *testing.T, f *fixture) {
				f.openInbox(inbox.Config{Retention: inbox.Retention{Done: inbox.Forever}}, inbox.Destination{Handler: onFirstAttempt(c.handler)})
				f.sendIDs("a")
				f.Drain()
				advanceTime(c.retryIn * 89 / 100)
				f.Drain()
				f.requireAttemptErrors(c.expectedError)
				if c.retryIn == 0 {
					f.requireStates(driver.Dead)
					return
				}
				advanceTime(c.retryIn * 22 / 100)
				f.Drain()
				f.requireAttemptErrors(c.expectedError, "")
				f.requireStates(driver.Done)
			})
		})
	}
}

func TestTruncatesAttemptErrorAndOutput(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		text := "\x00\xff" + strings.Repeat("€", 5000)
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: func(_ context.Context, e inbox.Event) error {
			e.Report(500, []byte("replaced"))
			e.Report(502, []byte(text))
			return errors.New(text)
		}})
		f.sendIDs("a")
		f.Drain()
		inboxtest.RequireEqual(t, "the attempt", f.queryColumn(`SELECT status FROM @attempts UNION ALL SELECT error FROM @attempts UNION ALL SELECT output FROM @attempts`),
			[]string{"502", text[:4096], text[:4096]})
	})
}

func TestJSONHandlerDecodesFormAndRejectsXML(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var ids []int64
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: inbox.JSON(func(_ context.Context, _ inbox.Event, body struct{ ID int64 }) error {
			ids = append(ids, body.ID)
			return nil
		})})
		form := "payload=" + url.QueryEscape(`{"id":9007199254740993}`)
		f.postEvent(hookwell.Event{Body: []byte(form), Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}})
		f.postEvent(hookwell.Event{Body: []byte("<xml/>"), Header: http.Header{"Content-Type": {"text/xml"}}})
		f.Drain()
		inboxtest.RequireEqual(t, "ids", ids, []int64{9007199254740993})
		f.requireAttemptErrors("", "content type text/xml")
		f.requireStates(driver.Done, driver.Dead)
	})
}

func TestCorruptPayloadIsMarkedDeadWithoutBlocking(t *testing.T) {
	runInBubble(t, func(_ *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: inboxtest.NewHandler(nil), OrderBy: inbox.InOrder})
		f.sendIDs("a")
		f.queryColumn(`UPDATE @events SET payload = substr(payload, 1, 20) RETURNING id`)
		f.sendIDs("b")
		f.Drain()
		f.requireAttemptErrors("damaged", "")
		f.requireStates(driver.Dead, driver.Done)
	})
}

func TestFailureLogIsRateLimited(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: inboxtest.NewHandler(errHandler)})
		f.sendIDs(generateIDs(100)...)
		f.Drain()
		f.requireAttemptErrors(slices.Repeat([]string{"handler failed"}, 100)...)
		inboxtest.RequireEqual(t, "log lines", f.Logs.Count("an attempt failed"), 20)
	})
}
