package catalog_test

import (
	"crypto/sha256"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
)

func TestBoxForwardHasWholeSeconds(t *testing.T) {
	p := newProvider(t, "box", withSecrets(secret))
	request := p.signEvent(hookwell.Event{Time: time.Date(2027, 1, 2, 3, 4, 5, 123456789, time.UTC), Body: []byte("{}")})
	const expected = "2027-01-02T03:04:05+00:00"
	if actual := request.header.Get("Box-Delivery-Timestamp"); actual != expected {
		t.Errorf("Box-Delivery-Timestamp = %q, expected %q", actual, expected)
	}
	if request.header.Get("Box-Signature-Primary") != encodeBase64(computeMAC(sha256.New, secret, "{}"+expected)) {
		t.Error("Box-Signature-Primary does not cover the timestamp header")
	}
}

func TestBoxLooksUpVersion010Keys(t *testing.T) {
	assertVersion010Key(t, "box", `{"id":"e1","trigger":"FILE.UPLOADED"}`, "id", "e1")

	// Without an ID, the key contains the signed time in UTC, with its fraction.
	p := newProvider(t, "box", withSecrets(secret))
	const timestamp = "2027-01-01T20:04:05.25-07:00"
	p.clock.Set(must(time.Parse(time.RFC3339, timestamp)))
	request := p.signBody("{}").withHeader("Box-Delivery-Timestamp", timestamp).withHeader("Box-Signature-Primary", encodeBase64(computeMAC(sha256.New, secret, "{}"+timestamp)))
	assertReplayKey(t, p, request, "2027-01-02T03:04:05.25Z", "{}"+timestamp)
}
