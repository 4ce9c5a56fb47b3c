package catalog_test

import (
	"fmt"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

func TestMSGraphSigningRestoresRedactedClientState(t *testing.T) {
	const format = ` { "value": [ {"clientState": %[1]q, "id":"1"},` + "\r\n" + `{"id":"é","clientState":%[1]q} ], "validationTokens":[]}`
	p := newProvider(t, "msgraph", withSecrets(secret))
	original := fmt.Sprintf(format, secret)
	redacted := scheme.GetSourceScheme(p.source).RedactBody([]byte(original))
	if expected := fmt.Sprintf(format, "redacted"); string(redacted) != expected {
		t.Errorf("redacted body is %s, expected %s", redacted, expected)
	}
	// Version 0.1.0 stored the original body.
	for _, stored := range []string{string(redacted), original} {
		if signed := p.signBody(stored).body; signed != original {
			t.Errorf("signed body is %s, expected %s", signed, original)
		}
	}
}

func TestMSGraphRedactsBatchItemsAndDeduplicates(t *testing.T) {
	item := fmt.Sprintf(`{"changeType":"created","clientState":%q}`, secret)
	p := newProvider(t, "msgraph", withSecrets(secret), func(c *hookwell.SourceConfig) { c.DedupeBody = true })
	receiver, request := p.newReceiver(), p.signBody(`{"value":[`+item+","+item+"]}")
	receiver.assertAccepted(request, request)
	for _, event := range receiver.assertHandled(2) {
		if expected := `{"value":[{"changeType":"created","clientState":"redacted"}]}`; string(event.Body) != expected {
			t.Errorf("stored %s, expected %s", event.Body, expected)
		}
	}
}
