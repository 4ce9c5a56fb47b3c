package inbox_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func (f *fixture) countDone() string {
	return f.queryColumn(`SELECT count(*) FROM @deliveries WHERE state = 7`)[0]
}

func TestFailingEventsDoNotDelayGoodOnes(t *testing.T) {
	if testing.Short() {
		t.Skip("this is slow under the race detector")
	}
	for _, failure := range []error{inbox.Unavailable(nil), inbox.Throttled(nil)} {
		for _, delay := range []time.Duration{0, 1500 * time.Millisecond, 20 * time.Second} {
			runInBubble(t, func(t *testing.T, f *fixture) {
				f.openInbox(inbox.Config{}, inbox.Destination{Handler: func(_ context.Context, e inbox.Event) error {
					if strings.HasPrefix(e.ID, "good") {
						return nil
					}
					return failure
				}})
				f.startWorker()
				f.sendIDs(generateIDs(60)...)
				advanceTime(delay)
				f.sendIDs("good1", "good2", "good3", "good4")
				advanceTime(3 * time.Second)
				inboxtest.RequireEqual(t, "done after "+failure.Error()+" and "+delay.String(), f.countDone(), "4")
			})
		}
	}
}

func TestRateAdaptsToThrottling(t *testing.T) {
	if testing.Short() {
		t.Skip("this makes thousands of commits")
	}
	for name, newLimiter := range map[string]func() func() bool{
		"token bucket": func() func() bool { return rate.NewLimiter(200, 10).Allow },
		"fixed window": func() func() bool {
			counts := map[int64]int{}
			return func() bool { counts[time.Now().Unix()]++; return counts[time.Now().Unix()] <= 200 }
		},
	} {
		runInBubble(t, func(t *testing.T, f *fixture) {
			var (
				mu                  sync.Mutex
				allow               = newLimiter()
				accepted, throttled int
			)
			f.openInbox(inbox.Config{}, inbox.Destination{Handler: func(context.Context, inbox.Event) error {
				time.Sleep(2 * time.Millisecond)
				mu.Lock()
				defer mu.Unlock()
				if allow() {
					accepted++
					return nil
				}
				throttled++
				return inbox.Throttled(nil)
			}})
			f.sendIDs(generateIDs(1700)...)
			stop := f.startWorker()
			advanceTime(8 * time.Second)
			inboxtest.RequireNoError(t, stop())
			if accepted < 8*140 || throttled > accepted/3 {
				t.Errorf("%s: in 8 s, %d attempts were accepted and %d throttled", name, accepted, throttled)
			}
		})
	}
}

func TestRecoveryEndsBackoffButNotRetryAfter(t *testing.T) {
	if testing.Short() {
		t.Skip("this is slow under the race detector")
	}
	runInBubble(t, func(t *testing.T, f *fixture) {
		var (
			recorder    attemptRecorder
			isAvailable atomic.Bool
		)
		retry := inbox.Retry{Initial: 48 * time.Hour, Max: 48 * time.Hour}
		f.openInbox(inbox.Config{}, inbox.Destination{Concurrency: 300, Retry: retry, Handler: recorder.Wrap(func(_ context.Context, e inbox.Event) error {
			switch {
			case isAvailable.Load():
				return nil
			case e.ID == "later":
				return inbox.RetryAfter(10*time.Minute, inbox.Unavailable(nil))
			}
			return inbox.Unavailable(nil)
		})})
		f.sendIDs(append(generateIDs(299), "later")...)
		f.startWorker()
		advanceTime(4500 * time.Millisecond)
		isAvailable.Store(true)
		recorder.TakeIDs()

		advanceTime(1500 * time.Millisecond)
		if count := len(recorder.TakeIDs()); count < 20 || count > 200 {
			t.Errorf("%d attempts started in the first second after the recovery, expected a ramp", count)
		}
		advanceTime(3 * time.Second)
		inboxtest.RequireEqual(t, "done after the recovery", f.countDone(), "299")
		advanceTime(10*time.Minute - 10*time.Second)
		inboxtest.RequireEqual(t, "done before Retry-After ends", f.countDone(), "299")
		advanceTime(2 * time.Second)
		inboxtest.RequireEqual(t, "done after Retry-After ends", f.countDone(), "300")
	})
}
