package catalog_test

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
)

func computeMAC(h func() hash.Hash, key, message string) []byte {
	m := hmac.New(h, []byte(key))
	m.Write([]byte(message))
	return m.Sum(nil)
}

var encodeBase64 = base64.StdEncoding.EncodeToString

// Signing and verifying come from one definition, so a mistake in it would pass a
// round trip. These requests are built from the providers' documentation, without package scheme.
func TestVerifiesIndependentlySignedRequest(t *testing.T) {
	const standard = "Webhook-Id: m1\nWebhook-Timestamp: SECS\nWebhook-Signature: "
	encoded := encodeBase64([]byte(secret))
	for _, c := range []struct{ label, headers, signed, secret string }{
		{label: "meta", headers: "X-Hub-Signature-256: sha256=HEX"},
		{label: "gitea", headers: "X-Gitea-Signature: HEX"},
		{label: "bitbucket", headers: "X-Hub-Signature: sha256=HEX"},
		{label: "jira", headers: "X-Hub-Signature: sha256=HEX"},
		{label: "mollie", headers: "X-Mollie-Signature: sha256=00\nX-Mollie-Signature: sha256=HEX"},
		{label: "checkout", headers: "Cko-Signature: HEX"},
		{label: "lemonsqueezy", headers: "X-Signature: HEX"},
		{label: "dropbox", headers: "X-Dropbox-Signature: HEX"},
		{label: "notion", headers: "X-Notion-Signature: sha256=HEX"},
		{label: "airtable", headers: "X-Airtable-Content-MAC: hmac-sha256=HEX", secret: encoded},
		{label: "asana", headers: "X-Hook-Signature: HEX"},
		{label: "clickup", headers: "X-Signature: HEX"},
		{label: "calcom", headers: "X-Cal-Signature-256: HEX"},
		{label: "sentry", headers: "Sentry-Hook-Signature: HEX"},
		{label: "pagerduty", headers: "X-PagerDuty-Signature: v1=00,v1=HEX"},
		{label: "circleci", headers: "Circleci-Signature: v2=00,v1=HEX"},
		{label: "grafana", headers: "X-Grafana-Alerting-Signature: HEX"},
		{label: "intercom", headers: "X-Hub-Signature: sha1=SHA1"},
		{label: "vercel", headers: "X-Vercel-Signature: SHA1"},
		{label: "paystack", headers: "X-Paystack-Signature: SHA512"},
		{label: "terraform", headers: "X-TFE-Notification-Signature: SHA512"},
		{label: "shopify", headers: "Shopify-Hmac-Sha256: B64"},
		{label: "x", headers: "X-Twitter-Webhooks-Signature: sha256=B64"},
		{label: "woocommerce", headers: "X-WC-Webhook-Signature: B64"},
		{label: "woocommerce", headers: "X-WC-Webhook-Signature: B64", secret: "&#97;" + secret[1:]},
		{label: "xero", headers: "X-Xero-Signature: B64"},
		{label: "quickbooks", headers: "Intuit-Signature: B64"},
		{label: "docusign", headers: "X-DocuSign-Signature-1: AAAA\nX-DocuSign-Signature-2: B64"},
		{label: "typeform", headers: "Typeform-Signature: sha256=B64"},
		{label: "heroku", headers: "Heroku-Webhook-Hmac-SHA256: B64"},
		{label: "adyen/body", headers: "HmacSignature: B64", secret: hex.EncodeToString([]byte(secret))},
		{label: "grafana/timestamp", headers: "X-Grafana-Alerting-Timestamp: SECS\nX-Grafana-Alerting-Signature: HEX", signed: "SECS:BODY"},
		{label: "zoom", headers: "X-Zm-Request-Timestamp: SECS\nX-Zm-Signature: v0=HEX", signed: "v0:SECS:BODY"},
		{label: "twitch", headers: "Twitch-Eventsub-Message-Id: m1\nTwitch-Eventsub-Message-Timestamp: DATE\nTwitch-Eventsub-Message-Signature: sha256=HEX", signed: "m1DATEBODY"},
		{label: "revolut", headers: "Revolut-Request-Timestamp: MILLIS\nRevolut-Signature: v1=00,v1=HEX", signed: "v1.MILLIS.BODY"},
		{label: "recurly", headers: "Recurly-Signature: MILLIS,00,HEX", signed: "MILLIS.BODY"},
		{label: "box", headers: "Box-Delivery-Timestamp: DATE\nBox-Signature-Version: 1\nBox-Signature-Algorithm: HmacSHA256\nBox-Signature-Primary: AAAA\nBox-Signature-Secondary: B64", signed: "BODYDATE"},
		{label: "zendesk", headers: "X-Zendesk-Webhook-Signature-Timestamp: DATE\nX-Zendesk-Webhook-Signature: B64", signed: "DATEBODY"},
		{label: "calendly", headers: "Calendly-Webhook-Signature: t=SECS,v1=HEX", signed: "SECS.BODY"},
		{label: "buildkite", headers: "X-Buildkite-Signature: timestamp=SECS,signature=HEX", signed: "SECS.BODY"},
		{label: "webflow", headers: "X-Webflow-Timestamp: MILLIS\nX-Webflow-Signature: HEX", signed: "MILLIS:BODY"},
		{label: "elevenlabs", headers: "ElevenLabs-Signature: t=SECS,v0=HEX", signed: "SECS.BODY"},
		{label: "tailscale", headers: "Tailscale-Webhook-Signature: t=SECS,v1=00,v1=HEX", signed: "SECS.BODY"},
		{label: "gitlab", headers: standard + "v1,B64", signed: "m1.SECS.BODY", secret: "whsec_" + encoded},
		{label: "bigcommerce", headers: standard + "v1,B64", signed: "m1.SECS.BODY"},
		{label: "supabase", headers: standard + "v1,B64, v1,AAAA", signed: "m1.SECS.BODY", secret: "v1,whsec_" + encoded},
		{label: "trello", headers: "X-Trello-Webhook: B1", signed: "BODY" + publicURL},
		{label: "mercadopago", headers: "X-Request-Id: r1\nX-Signature: ts=MILLIS,v1=HEX", signed: "request-id:r1;ts:MILLIS;"},
		{
			label:   "contentful",
			headers: "X-Contentful-Timestamp: MILLIS\nX-Contentful-Signed-Headers: x-contentful-signed-headers,x-contentful-timestamp\nX-Contentful-Signature: HEX",
			signed:  "POST\n/webhooks/test\nx-contentful-signed-headers:x-contentful-signed-headers,x-contentful-timestamp;x-contentful-timestamp:MILLIS\nBODY",
			secret:  secret + strings.Repeat("\x00", 64-len(secret)), // HMAC pads a key with zeros
		},
		{label: "gitlab/token", headers: "X-Gitlab-Token: " + secret},
		{label: "telegram", headers: "X-Telegram-Bot-Api-Secret-Token: " + secret},
		{label: "buildkite/token", headers: "X-Buildkite-Token: " + secret},
		{label: "flutterwave", headers: "Verif-Hash: " + secret},
		{label: "okta", headers: "Authorization: " + secret},
		{label: "revenuecat", headers: "Authorization: Bearer " + secret, secret: "Bearer " + secret},
		{label: "postmark", headers: "Authorization: Basic " + encodeBase64([]byte("user:"+secret)), secret: "user:" + secret},
	} {
		t.Run(c.label, func(t *testing.T) {
			if c.secret == "" {
				c.secret = secret
			}
			if c.signed == "" {
				c.signed = "BODY"
			}
			p := newProvider(t, c.label, withSecrets(c.secret))
			w, now := testRequest{method: http.MethodPost, header: http.Header{}, body: "{ \"note\": \"café\" }\n"}, p.clock.Now()
			fill := strings.NewReplacer("BODY", w.body, "SECS", strconv.FormatInt(now.Unix(), 10), "MILLIS", strconv.FormatInt(now.UnixMilli(), 10),
				"DATE", now.Add(time.Millisecond).In(time.FixedZone("", -7*3600)).Format(time.RFC3339Nano))
			message := fill.Replace(c.signed)
			signatures := strings.NewReplacer(
				"HEX", hex.EncodeToString(computeMAC(sha256.New, secret, message)), "B64", encodeBase64(computeMAC(sha256.New, secret, message)),
				"SHA1", hex.EncodeToString(computeMAC(sha1.New, secret, message)), "B1", encodeBase64(computeMAC(sha1.New, secret, message)),
				"SHA512", hex.EncodeToString(computeMAC(sha512.New, secret, message)))
			for line := range strings.SplitSeq(c.headers, "\n") {
				name, value, _ := strings.Cut(line, ": ")
				w.header.Add(name, signatures.Replace(fill.Replace(value)))
			}
			if _, err := w.verifyWith(p.source); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestRejectsRequestOfOtherMode(t *testing.T) {
	for _, name := range []string{"buildkite", "bigcommerce"} {
		token, signature := newProvider(t, name+"/token", withSecrets(secret)), newProvider(t, name, withSecrets(secret))
		signature.newReceiver().assertRejected(name+" with a token", token.signSample(""))
		token.newReceiver().assertRejected(name+" with a signature", signature.signSample(""))
	}
}

func TestInvalidSecretErrorHasHint(t *testing.T) {
	for _, c := range []struct{ name, secret, expectedHint string }{
		{"gitlab", secret, "set the mode to token"},
		{"supabase", secret, "set the mode to database"},
		{"zendesk", encodeBase64([]byte("this_secret_is_for_testing_only")), "public test secret"},
		{"mandrill", "test-webhook", "too short"},
		{"polar", "whsec_", "too short"},
		{"braintree", "short", "too short"},
		{"woocommerce", "short", "too short"},
		{"adyen", secret, "not valid hex"},
	} {
		_, err := hookwell.NewSource(hookwell.SourceConfig{Name: "test", Scheme: c.name, Secrets: []string{c.secret}, URL: publicURL})
		if err == nil || !strings.Contains(err.Error(), c.expectedHint) {
			t.Errorf("%s: got %v, expected %q", c.name, err, c.expectedHint)
		}
	}
}
