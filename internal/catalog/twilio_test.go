package catalog_test

import (
	"crypto/sha1"
	"net/http"
	"testing"

	"github.com/go-hookwell/hookwell"
)

const twilioTokenHeader = "I-Twilio-Idempotency-Token"

func signTwilioForm(p *provider, token, form string) testRequest {
	return p.signBody(form).withHeader(twilioTokenHeader, token)
}

func TestTwilioDeduplicatesOnIdempotencyToken(t *testing.T) {
	p := newProvider(t, "twilio")
	receiver := p.newReceiver()
	request := signTwilioForm(p, "token-1", "MessageSid=SM1&MessageStatus=sent")
	reencoded := request
	reencoded.body = "MessageStatus=%73ent&MessageSid=SM1"
	receiver.assertAccepted(request, request, reencoded)
	receiver.assertHandled(1)

	receiver.assertAccepted(signTwilioForm(p, "token-2", request.body))
	receiver.assertHandled(2)
}

func TestTwilioStoresDifferentEventsWithSameToken(t *testing.T) {
	assertStoredCount(t, "twilio", 2, formatBodies("MessageSid=SM1&MessageStatus=%s", "sent", "delivered")...)
	assertStoredCount(t, "twilio", 2, formatBodies(`{"status":%q}`, "sent", "delivered")...)

	p := newProvider(t, "twilio")
	receiver := p.newReceiver()
	for _, status := range []string{"ringing", "completed", "ringing"} {
		receiver.assertAccepted(p.signEvent(hookwell.Event{ID: deliveryID, Method: http.MethodGet, Query: "CallStatus=" + status}))
	}
	receiver.assertHandled(2)
}

func TestTwilioStoresEachRequestWithoutToken(t *testing.T) {
	p := newProvider(t, "twilio")
	receiver, request := p.newReceiver(), p.signBody("Digits=1")
	request.header.Del(twilioTokenHeader)
	receiver.assertAccepted(request, request)
	receiver.assertHandled(2)
}

func TestTwilioLooksUpVersion010Key(t *testing.T) {
	for _, body := range []string{"MessageSid=SM1&MessageStatus=sent", `{"type":"status"}`} {
		assertVersion010Key(t, "twilio", body, "body", computeBodyDigest(body), "")
	}
}

func TestTwilioVerifiesQuerySortedAfterSigning(t *testing.T) {
	const registeredQuery = "z=1&m=a+b&m=0&a=2"
	p := newProvider(t, "twilio", withSecrets(secret), withURL(publicURL+"?"+registeredQuery+"#rc=3"))
	for _, c := range []struct {
		signedSuffix, receivedQuery string
		isValid                     bool
	}{
		{"", "a=2&m=a+b&m=0&z=1", true},
		{"", "a=2&m=a%20b&m=0&z=1", true},
		{"&From=7", "From=7&a=2&m=a+b&m=0&z=1", true},
		{"&From=7", "From=8&a=2&m=a+b&m=0&z=1", false},
		{"", "a=3&m=a+b&m=0&z=1", false},
		{"", "a=2&m=0&m=a+b&z=1", false},
		{"", "a=2&m=a+b&m=0", false},
		{"", "a=2&a=2&m=a+b&m=0&z=1", false},
		{"", "a=2&b=1&m=a+b&m=0&z=1", false},
		{"", "a=2;b=1&m=a+b&m=0&z=1", false},
	} {
		signature := computeMAC(sha1.New, secret, publicURL+"?"+registeredQuery+c.signedSuffix+"n1")
		request := newFormPost("n=1").withHeader("X-Twilio-Signature", encodeBase64(signature))
		request.query = c.receivedQuery
		if _, err := request.verifyWith(p.source); (err == nil) != c.isValid {
			t.Errorf("query %s: error = %v, expected valid = %t", c.receivedQuery, err, c.isValid)
		}
	}
}
