package catalog_test

import (
	"testing"
	"time"
)

func TestTailscaleDeduplicatesLastRetryWithOriginalTime(t *testing.T) {
	p := newProvider(t, "tailscale")
	receiver, request := p.newReceiver(), p.signSample("")
	receiver.assertAccepted(request)
	p.clock.Advance(24 * time.Hour)
	receiver.assertAccepted(request)
	receiver.assertHandled(1)
}
