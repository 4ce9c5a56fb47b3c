package remote_test

import (
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/go-jose/go-jose/v4"

	"github.com/go-hookwell/hookwell"
)

func TestPubSub(t *testing.T) {
	p := newMockProvider(t, "pubsub", map[string]string{"service_account": "push@ours.example.com"}, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, encodeJSON(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: getRSAKey().Public(), KeyID: "k1"}}}))
	})
	now := p.clock.Now().Unix()
	claims := fields{"iss": "https://accounts.google.com", "aud": publicURL, "email": "push@ours.example.com", "email_verified": true, "iat": now - 3000, "exp": now + 600}
	newPushRequest := func(jwt string) *http.Request {
		return newRequest("/", `{"message":{"messageId":"7"},"subscription":"s"}`, "Authorization", "Bearer "+jwt)
	}
	e := assertRead(t, p.source, newPushRequest(signToken(jose.RS256, getRSAKey(), newKeyIDHeader("k1"), claims)), "")
	if item := p.source.Items(e)[0]; e.ID != "7" || item.Header.Get("Authorization") != "" {
		t.Errorf("stored %+v", item.Event)
	}
	for _, c := range []struct {
		change   fields
		expected hookwell.Reason
	}{
		{fields{"iss": "accounts.google.com"}, ""},
		{fields{"iss": "https://example.com"}, hookwell.ReasonSignatureMalformed},
		{fields{"aud": "https://example.com/theirs"}, hookwell.ReasonWrongAccount},
		{fields{"aud": nil}, hookwell.ReasonWrongAccount},
		{fields{"email": "push@theirs.example.com"}, hookwell.ReasonWrongAccount},
		{fields{"email_verified": false}, hookwell.ReasonWrongAccount},
		{fields{"exp": now - 301}, hookwell.ReasonTimestampTooOld},
		{fields{"exp": nil}, hookwell.ReasonTimestampInvalid},
		{fields{"iat": now + 301}, hookwell.ReasonTimestampInFuture},
	} {
		assertRead(t, p.source, newPushRequest(signToken(jose.RS256, getRSAKey(), newKeyIDHeader("k1"), mergeFields(claims, c.change))), c.expected)
	}
	if !slices.Equal(p.fetchedURLs, []string{"https://www.googleapis.com/oauth2/v3/certs"}) {
		t.Errorf("fetched %q", p.fetchedURLs)
	}
	encode := base64.RawURLEncoding.EncodeToString
	assertRead(t, p.source, newPushRequest(encode([]byte(`{"alg":"none","kid":"k1"}`))+"."+encode([]byte(encodeJSON(claims)))+"."), hookwell.ReasonSignatureMalformed)
	assertRead(t, p.source, newPushRequest(signToken(jose.HS256, must(x509.MarshalPKIXPublicKey(getRSAKey().Public())), newKeyIDHeader("k1"), claims)), hookwell.ReasonSignatureMalformed)
	assertRead(t, p.source, newPushRequest(signToken(jose.RS256, getRSAKey(), newKeyIDHeader("k2"), claims)), hookwell.ReasonSignatureMismatch)
}
