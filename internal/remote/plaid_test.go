package remote_test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/go-hookwell/hookwell"
)

func TestPlaid(t *testing.T) {
	const body = `{"webhook_type":"ITEM","webhook_code":"ERROR"}`
	key, urlToken, apiSecret := generateECKey(), rand.Text(), rand.Text()
	options := map[string]string{"client_id": "c", "api_secret": apiSecret, "url_token": urlToken, "environment": "sandbox"}
	p := newMockProvider(t, "plaid", options, func(w http.ResponseWriter, r *http.Request) {
		var keyRequest map[string]string
		_ = json.NewDecoder(r.Body).Decode(&keyRequest)
		if r.URL.String() != "https://sandbox.plaid.com/webhook_verification_key/get" || keyRequest["client_id"] != "c" || keyRequest["secret"] != apiSecret {
			t.Errorf("unexpected key request to %s", r.URL)
		}
		expiry, known := map[string]string{"current": "null", "retired": "1600000000"}[keyRequest["key_id"]]
		if !known {
			http.Error(w, `{"error_code":"INVALID_WEBHOOK_VERIFICATION_KEY_ID"}`, http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, `{"key":{"expired_at":%s,%s}`, expiry, encodeJSON(jose.JSONWebKey{Key: key.Public(), KeyID: keyRequest["key_id"]})[1:])
	})
	claims := fields{"iat": p.clock.Now().Unix(), "request_body_sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(body)))}
	newWebhookRequest := func(query, name, body string) *http.Request {
		return newRequest("/?token="+query, body, "Plaid-Verification", signToken(jose.ES256, key, newKeyIDHeader(name), claims))
	}
	assertRead(t, p.source, newWebhookRequest("theirs", "current", body), hookwell.ReasonWrongAccount)
	p.assertFetchCount(0)
	e := assertRead(t, p.source, newWebhookRequest(urlToken, "current", body), "")
	if item := p.source.Items(e)[0]; e.Type != "ITEM.ERROR" || item.Query != "" {
		t.Errorf("stored %+v", item.Event)
	}
	assertRead(t, p.source, newWebhookRequest(urlToken, "current", body+" "), hookwell.ReasonSignatureMismatch)
	assertRead(t, p.source, newWebhookRequest(urlToken, "retired", body), hookwell.ReasonSignatureMismatch)
	assertRead(t, p.source, newWebhookRequest(urlToken, "unknown", body), hookwell.ReasonSignatureMismatch)
	p.clock.Advance(301 * time.Second)
	assertRead(t, p.source, newWebhookRequest(urlToken, "current", body), hookwell.ReasonTimestampTooOld)
}
