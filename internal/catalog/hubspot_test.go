package catalog_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"testing"

	"github.com/go-hookwell/hookwell"
)

func TestHubSpotDeduplicatesRetryInAnotherBatch(t *testing.T) {
	const item = `{"eventId":1,"subscriptionType":"contact.propertyChange","propertyName":%q,"attemptNumber":%d}`
	firstBatch := "[" + fmt.Sprintf(item, "email", 0) + "," + fmt.Sprintf(item, "phone", 0) + "]"
	assertStoredCount(t, "hubspot", 2, firstBatch, "["+fmt.Sprintf(item, "phone", 1)+"]")
}

func TestHubSpotTypesEachItem(t *testing.T) {
	p := newProvider(t, "hubspot")
	receiver := p.newReceiver()
	receiver.assertAccepted(p.signBody(`[{"eventId":1,"subscriptionType":"contact.creation"},{"eventId":1,"subscriptionType":"contact.propertyChange"}]`))
	if events := receiver.assertHandled(2); events[0].Type != "contact.creation" || events[1].Type != "contact.propertyChange" {
		t.Errorf("types = %q and %q", events[0].Type, events[1].Type)
	}
}

func TestHubSpotAcceptsGET(t *testing.T) { assertMethodsAccepted(t, "hubspot", http.MethodGet) }

func TestHubSpotForwardUpdatesLegacySignature(t *testing.T) {
	const forwardURL = "http://localhost:3000/hubspot"
	p := newProvider(t, "hubspot", withSecrets(secret))
	for version, content := range map[string]string{"v1": secret + "[]", "v2": secret + "POST" + forwardURL + "[]"} {
		header := http.Header{"X-Hubspot-Signature": {"00"}, "X-Hubspot-Signature-Version": {version}}
		request := must(p.source.Sign(hookwell.Event{Header: header, Body: []byte("[]")}, forwardURL))
		if actual, expected := request.Header.Get("X-HubSpot-Signature"), fmt.Sprintf("%x", sha256.Sum256([]byte(content))); actual != expected {
			t.Errorf("%s: X-HubSpot-Signature = %q, expected %q", version, actual, expected)
		}
	}
}
