package catalog_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
)

func TestSendGridAcceptsInboundParseRetryWithAttachment(t *testing.T) {
	p := newProvider(t, "sendgrid")
	body := encodeMultipartForm("attachment1", strings.Repeat("a", 3<<20))
	request := p.signEvent(hookwell.Event{Header: http.Header{"Content-Type": {multipartContentType}}, Body: []byte(body)})
	receiver := p.newReceiver()
	receiver.assertAccepted(request)
	p.clock.Advance(72 * time.Hour)
	receiver.assertAccepted(request)
	if string(receiver.assertHandled(1)[0].Body) != body {
		t.Error("the stored body differs from the request's")
	}
}
