package catalog_test

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

func newGET(query string) testRequest { return testRequest{method: http.MethodGet, query: query} }

func newJSONPost(body string) testRequest {
	return testRequest{method: http.MethodPost, body: body}.withHeader("Content-Type", "application/json")
}

func newFormPost(body string) testRequest {
	return newJSONPost(body).withHeader("Content-Type", scheme.FormType)
}

func computeBraintreeMAC(message string) string {
	key := sha1.Sum([]byte(secret))
	return hex.EncodeToString(computeMAC(sha1.New, string(key[:]), message))
}

func TestRespondsToHandshakeWithoutStoring(t *testing.T) {
	const hex20 = "0123456789abcdef0123"
	head := testRequest{method: http.MethodHead}
	tested := map[string]bool{"sns": true} // it confirms over the network: see package remote
	for _, c := range []struct {
		label    string
		request  testRequest
		signed   bool
		status   int
		expected string // the body, or "Header: value"
	}{
		{"slack", newJSONPost(`{"type":"url_verification","challenge":"<b>c</b>"}`), true, 200, "<b>c</b>"},
		{"slack", newFormPost("ssl_check=1&token=t&command=%2Fdeploy"), false, 200, ""},
		{"meta", newGET("hub.mode=subscribe&hub.verify_token=a-token-that-you-choose&hub.challenge=42"), false, 200, "42"},
		{"meta", newGET("hub.mode=subscribe&hub.verify_token=guess&hub.challenge=42"), false, 403, ""},
		{"discord", newJSONPost(`{"id":"1","type":1}`), true, 200, `{"type":1}`},
		{"discord/events", newJSONPost(`{"version":1,"type":0}`), true, 204, "Content-Type: application/json"},
		{"zoom", newJSONPost(`{"event":"endpoint.url_validation","payload":{"plainToken":"a_b"}}`), true, 200,
			`{"encryptedToken":"` + hex.EncodeToString(computeMAC(sha256.New, secret, "a_b")) + `","plainToken":"a_b"}`},
		{"zoom", newJSONPost(`{"event":"endpoint.url_validation","payload":{"plainToken":"v0:1800000000:{}"}}`), true, 400, ""},
		{"x", newGET("crc_token=YWJj"), false, 200, `{"response_token":"sha256=` + encodeBase64(computeMAC(sha256.New, secret, "YWJj")) + `"}`},
		{"x", newGET("crc_token=%7B%7D"), false, 400, ""},
		{"braintree", newGET("bt_challenge=" + hex20), false, 200, "examplepublickey|" + computeBraintreeMAC(hex20)},
		{"braintree", newGET("bt_challenge=PG5vdGlmaWNhdGlvbi8%2B"), false, 400, ""},
		{"twitch", newJSONPost(`{"challenge":"c","subscription":{"status":"webhook_callback_verification_pending"}}`), true, 200, "c"},
		{"dropbox", newGET("challenge=a+b"), false, 200, "a b"},
		{"dropbox", newGET("challenge=" + strings.Repeat("a", 5000)), false, 400, ""},
		{"msgraph", testRequest{method: http.MethodPost, query: "validationToken=Validation%3A+a"}, false, 200, "Validation: a"},
		{"okta", newGET("").withHeader("X-Okta-Verification-Challenge", `a"b`), false, 200, `{"verification":"a\"b"}`},
		{"eventgrid", newJSONPost(`[{"id":"1","data":{"validationCode":"c"}}]`).withHeader("Aeg-Event-Type", "SubscriptionValidation"), true, 200, `{"validationResponse":"c"}`},
		{"eventgrid", testRequest{method: http.MethodOptions}.withHeader("WebHook-Request-Origin", "eventgrid.azure.net"), false, 200, "WebHook-Allowed-Origin: eventgrid.azure.net"},
		{"asana", newJSONPost("").withHeader("X-Hook-Secret", "offered"), false, 200, "X-Hook-Secret: offered"},
		{"asana", newJSONPost(`{"events":[]}`), true, 200, ""},
		{"line", newJSONPost(`{"destination":"U1","events":[ ]}`), true, 200, ""},
		{"xero", newJSONPost(`{"events":[],"entropy":"e"}`), true, 200, ""},
		{"terraform", newJSONPost(`{"notifications":[{"trigger":"verification"}]}`), true, 200, ""},
		{"notion", newJSONPost(`{"verification_token":"offered","id":"1","type":"page.created"}`), false, 200, ""},
		{"woocommerce", newFormPost("webhook_id=7"), false, 200, ""},
		{"wise", newJSONPost(`{"event_type":"balances#credit"}`).withHeader("X-Test-Notification", "true"), false, 200, ""},
		{"monday", newJSONPost(`{"challenge":"c"}`), false, 200, `{"challenge":"c"}`},
		{"mandrill", newFormPost("mandrill_events=%5B%5D"), false, 200, ""},
		{"mandrill", head, false, 200, ""},
		{"trello", head, false, 200, ""},
		{"intercom", head, false, 200, ""},
		{"mailchimp", newGET("type=subscribe"), false, 200, ""},
	} {
		tested[c.label] = true
		t.Run(c.label, func(t *testing.T) {
			p := newProvider(t, c.label)
			if !p.def.Algorithm.IsAsymmetric() {
				p = newProvider(t, c.label, withSecrets(secret))
			}
			receiver, w := p.newReceiver(), c.request
			if c.signed {
				receiver.assertRejected("unsigned", w)
				w = p.signEvent(hookwell.Event{Header: w.header, Body: []byte(w.body)})
			}
			response := receiver.sendRequest(w)
			got := response.Body.String()
			if name, _, _ := strings.Cut(c.expected, ": "); got == "" && c.expected != "" {
				got = name + ": " + response.Header().Get(name)
			}
			if response.Code != c.status || got != c.expected {
				t.Errorf("got %d %q, expected %d %q", response.Code, got, c.status, c.expected)
			}
			kind := response.Header().Get("Content-Type")
			if response.Body.Len() > 0 && (response.Header().Get("X-Content-Type-Options") != "nosniff" || kind != "application/json" && !strings.HasPrefix(kind, "text/plain")) {
				t.Errorf("a browser could run the echo: %v", response.Header())
			}
			receiver.assertHandled(0)
		})
	}
	for _, d := range definitions {
		if (d.Probe != nil || d.Handshake != nil) && (!tested[formatLabel(d)] || d.Doc.Handshake == "") {
			t.Errorf("%s has a handshake that is not tested or not documented", formatLabel(d))
		}
	}
}

func TestChallengeIsNotSigningOracle(t *testing.T) {
	const token = "12345678901234567890" // valid JSON, base64 and hex
	x := newProvider(t, "x", withSecrets(secret)).newReceiver()
	signature := strings.Split(x.sendRequest(newGET("crc_token="+token)).Body.String(), `"`)[3]
	x.assertRejected("x", newJSONPost(token).withHeader("X-Twitter-Webhooks-Signature", signature))

	braintree := newProvider(t, "braintree", withSecrets(secret)).newReceiver()
	signature = braintree.sendRequest(newGET("bt_challenge=" + token)).Body.String()
	braintree.assertRejected("braintree", newFormPost(url.Values{"bt_signature": {signature}, "bt_payload": {token}}.Encode()))
}

func TestMetaRejectsEmptyVerifyToken(t *testing.T) {
	p := newProvider(t, "meta", func(c *hookwell.SourceConfig) { c.Options = nil })
	if response := p.newReceiver().sendRequest(newGET("hub.mode=subscribe&hub.verify_token=&hub.challenge=42")); response.Code != http.StatusForbidden {
		t.Errorf("got %d", response.Code)
	}
}

func TestHandshakeSecretIsNotTrustedOrLoggedByDefault(t *testing.T) {
	const offered = "secret_from_unauthenticated_client"
	for _, c := range []struct {
		name    string
		options map[string]string
		offer   testRequest
	}{
		{"asana", nil, newJSONPost("").withHeader("X-Hook-Secret", offered)},
		{"notion", nil, newJSONPost(fmt.Sprintf(`{"verification_token":%q}`, offered))},
		{"notion", map[string]string{"log_token": "true"}, newJSONPost(fmt.Sprintf(`{"verification_token":%q}`, offered))},
	} {
		var log bytes.Buffer
		receiver := newProvider(t, c.name, func(s *hookwell.SourceConfig) {
			s.Options, s.Logger = c.options, slog.New(slog.NewTextHandler(&log, nil))
		}).newReceiver()
		receiver.assertAccepted(c.offer)
		receiver.assertRejected(c.name, newProvider(t, c.name, withSecrets(offered)).signSample(""))
		if strings.Contains(log.String(), offered) != (c.options != nil) {
			t.Errorf("%s with options %v logged %s", c.name, c.options, &log)
		}
	}
}

func TestDiscordDistinguishesEventFromPing(t *testing.T) {
	p := newProvider(t, "discord")
	receiver := p.newReceiver()
	receiver.assertAccepted(p.signBody(`{"type":1,"event":{"type":"ENTITLEMENT_CREATE"}}`))
	receiver.assertHandled(1)
}
