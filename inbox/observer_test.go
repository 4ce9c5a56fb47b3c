package inbox_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestObserverReceivesReceipts(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var receipts []inbox.Receipt
		f.openInbox(inbox.Config{Observers: []inbox.Observer{{}, {
			Request: func(_ *http.Request, source string) (string, func(inbox.Receipt)) {
				inboxtest.RequireEqual(t, "source", source, "pay")
				return "", func(receipt inbox.Receipt) { receipts = append(receipts, receipt) }
			},
		}}}, inbox.Destination{Handler: inboxtest.NewHandler(nil)})
		f.sendIDs("a", "a")
		inboxtest.Serve(f, httptest.NewRequest(http.MethodPost, "/webhooks/pay", nil))
		inboxtest.Serve(f, httptest.NewRequest(http.MethodPost, "/webhooks/unknown", nil))
		f.store.failCalls("Append")
		f.postEvent(hookwell.Event{})
		_, err := f.Receive(t.Context(), f.Source, hookwell.Event{ID: "b"})

		inboxtest.RequireEqual(t, "receipts", len(receipts), 5)
		inboxtest.RequireErrorContains(t, receipts[4].Err, err.Error())
		first, duplicate := receipts[0].Events[0], receipts[1].Events[0]
		inboxtest.RequireEqual(t, "the first", []any{first.ID, first.Duplicate, first.Destinations}, []any{"a", false, []string{"app"}})
		inboxtest.RequireEqual(t, "the duplicate", []any{duplicate.InboxID, duplicate.Duplicate, len(duplicate.Destinations)}, []any{first.InboxID, true, 0})
		inboxtest.RequireEqual(t, "the rejection", receipts[2].Refusal.Reason, hookwell.ReasonSignatureMissing)
		inboxtest.RequireErrorContains(t, receipts[3].Err, errDisk.Error())
	})
}

func TestAttemptObserversNestAndPropagateTrace(t *testing.T) {
	type key struct{}
	runInBubble(t, func(t *testing.T, f *fixture) {
		var outcomes []string
		observer := func(name string) inbox.Observer {
			return inbox.Observer{Attempt: func(ctx context.Context, _ inbox.Event, trace string) (context.Context, func(inbox.Outcome)) {
				return context.WithValue(ctx, key{}, trace), func(o inbox.Outcome) {
					outcomes = append(outcomes, fmt.Sprint(name, " ", o.Err != nil, o.Status, o.Duration, o.Dead, o.Interrupted))
				}
			}}
		}
		noEnds := inbox.Observer{
			Request: func(*http.Request, string) (string, func(inbox.Receipt)) { return "span-1", nil },
			Attempt: func(ctx context.Context, _ inbox.Event, _ string) (context.Context, func(inbox.Outcome)) {
				return ctx, nil
			},
		}
		f.openInbox(inbox.Config{Observers: []inbox.Observer{observer("outer"), noEnds, observer("inner")}}, inbox.Destination{
			OrderBy: inbox.InOrder,
			Handler: func(ctx context.Context, e inbox.Event) error {
				if ctx.Value(key{}) != "span-1" {
					t.Errorf("the trace is %v", ctx.Value(key{}))
				}
				e.Report(403, nil)
				return inbox.Permanent(newSlowHandler(map[string]time.Duration{"a": time.Second, "b": time.Hour}[e.ID])(ctx, e))
			},
		})
		f.sendIDs("a", "b")
		stop := f.startWorker()
		advanceTime(time.Second)
		inboxtest.RequireNoError(t, stop())
		inboxtest.RequireEqual(t, "outcomes", outcomes, []string{
			"inner true 403 1s true false", "outer true 403 1s true false", "inner true 0 5s false true", "outer true 0 5s false true",
		})
	})
}
