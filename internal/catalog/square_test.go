package catalog_test

import (
	"crypto/sha1"
	"net/http"
	"testing"

	"github.com/go-hookwell/hookwell"
)

func TestSquareForwardUpdatesSHA1Signature(t *testing.T) {
	const forwardURL = "http://localhost:3000/square"
	p := newProvider(t, "square", withSecrets(secret))
	request := must(p.source.Sign(hookwell.Event{Header: http.Header{"X-Square-Signature": {"AAAA"}}, Body: []byte("{}")}, forwardURL))
	if actual, expected := request.Header.Get("X-Square-Signature"), encodeBase64(computeMAC(sha1.New, secret, forwardURL+"{}")); actual != expected {
		t.Errorf("X-Square-Signature = %q, expected %q", actual, expected)
	}
}
