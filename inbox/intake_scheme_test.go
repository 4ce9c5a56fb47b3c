package inbox_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestHandshakeIsNotStored(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.Source = f.newSource(hookwell.SourceConfig{Scheme: "slack"})
		f.openInbox(inbox.Config{})
		inboxtest.RequireEqual(t, "response", f.postEvent(hookwell.Event{Body: []byte(`{"type":"url_verification","challenge":"abc"}`)}), 200)
		inboxtest.RequireEqual(t, "an event marked as a retry", f.postEvent(hookwell.Event{ID: "a", Header: http.Header{"X-Slack-Retry-Num": {"2"}}}), 200)
		f.requireStoredIDs("a")
	})
}

func TestBatchItemsShareCommitAndAreDeduplicated(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.Source = f.newSource(hookwell.SourceConfig{Scheme: "sendgrid"})
		f.openInbox(inbox.Config{})
		var sizes []int
		f.store.interceptCalls("Append", func(c storeCall) error {
			sizes = append(sizes, len(c.records))
			return c.invoke()
		})
		for _, body := range []string{`[{"sg_event_id":"a"},{"sg_event_id":"b"}]`, `[{"sg_event_id":"b"},{"sg_event_id":"c"},{"sg_event_id":"c"}]`} {
			inboxtest.RequireEqual(t, "response", f.postEvent(hookwell.Event{Body: []byte(body)})/100, 2)
		}
		inboxtest.RequireEqual(t, "commits", sizes, []int{2, 3})
		f.requireStoredIDs("a", "b", "c")
	})
}

func TestRejectsSignatureReusedWithDifferentBody(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.Source = f.newSource(hookwell.SourceConfig{Scheme: "mercadopago"})
		f.openInbox(inbox.Config{})
		signed := f.NewRequest(hookwell.Event{})
		body, err := io.ReadAll(signed.Body)
		inboxtest.RequireNoError(t, err)
		postBody := func(body string) int {
			request := httptest.NewRequest(http.MethodPost, signed.URL.String(), strings.NewReader(body))
			request.Header = signed.Header
			return inboxtest.Serve(f, request).Code
		}
		original, changed := string(body), `{"extra":1,`+string(body[1:])
		inboxtest.RequireEqual(t, "responses", []int{postBody(original), postBody(changed), postBody(changed), postBody(original)}, []int{200, 401, 401, 200})
		f.Drain()
		inboxtest.RequireEqual(t, "events", len(f.queryColumn(`SELECT id FROM @events`)), 1)
		inboxtest.RequireEqual(t, "counts", f.listCounterTotals()[1], "refused pay signature_reused 2")
	})
}
