package catalog_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
)

func TestZendeskForwardHasWholeSeconds(t *testing.T) {
	p := newProvider(t, "zendesk")
	request := p.signEvent(hookwell.Event{Time: time.Date(2027, 1, 2, 3, 4, 5, 123456789, time.UTC), Body: []byte("{}")})
	const expected = "2027-01-02T03:04:05Z"
	if actual := request.header.Get("X-Zendesk-Webhook-Signature-Timestamp"); actual != expected {
		t.Errorf("timestamp = %q, expected %q", actual, expected)
	}
}

func TestZendeskAcceptsGETAndDELETE(t *testing.T) {
	assertMethodsAccepted(t, "zendesk", http.MethodGet, http.MethodDelete)
}
