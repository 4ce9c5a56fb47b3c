package catalog_test

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/go-hookwell/hookwell"
)

func TestSentryForwardUpdatesTimestamp(t *testing.T) {
	p := newProvider(t, "sentry")
	request := p.signEvent(hookwell.Event{Header: http.Header{"Sentry-Hook-Timestamp": {"1"}}, Body: []byte("{}")})
	if actual, expected := request.header.Get("Sentry-Hook-Timestamp"), strconv.FormatInt(p.clock.Now().Unix(), 10); actual != expected {
		t.Errorf("Sentry-Hook-Timestamp = %q, expected %q", actual, expected)
	}
}
