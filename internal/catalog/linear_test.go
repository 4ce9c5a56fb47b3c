package catalog_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestLinearStoresEventOfEachWebhook(t *testing.T) {
	const body = `{"type":"Issue","webhookId":%q,"webhookTimestamp":0}`
	assertStoredCount(t, "linear", 2, formatBodies(body, "a", "b")...)
}

func TestLinearAcceptsBodyOf5MiB(t *testing.T) {
	p := newProvider(t, "linear")
	p.newReceiver().assertAccepted(p.signBody(`{"webhookTimestamp":0,"text":"` + strings.Repeat("a", 5<<20-100) + `"}`))
}

func TestLinearForwardUpdatesTimestampHeader(t *testing.T) {
	p := newProvider(t, "linear")
	event := must(p.signSample("").withHeader("Linear-Timestamp", "1").verifyWith(p.source))
	p.clock.Advance(24 * time.Hour)
	event.Time = time.Time{}
	request, expected := p.signEvent(event), fmt.Sprint(p.clock.Now().UnixMilli())
	if actual := request.header.Get("Linear-Timestamp"); actual != expected || !strings.Contains(request.body, `"webhookTimestamp":`+expected) {
		t.Errorf("expected %s in Linear-Timestamp %q and in %s", expected, actual, request.body)
	}
}
