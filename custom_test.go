package hookwell_test

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestCustomSchemeVerifiesIndependentSignature(t *testing.T) {
	const body, publicURL = `{"event":{"key":7,"name":"order"}}`, "https://hooks.example.com/acme"
	key, clock := []byte(rand.Text()), hookwelltest.NewClock()
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{
		Secrets: []string{"key_" + hex.EncodeToString(key)}, URL: publicURL, Clock: clock,
		Custom: &hookwell.Scheme{
			Signature: "header.X-Acme", Format: "at={ts};mac={sig}", Separator: ";", Content: "{method} {url}\n{header.X-Nonce}\n{body}{ts}",
			Algorithm: "hmac-sha512", Encoding: "base64url", SecretPrefix: "key_", SecretEncoding: "hex", TimeUnit: "milliseconds", Resends: time.Hour,
			ID: "body.event.key", Type: "body.event.name+header.X-Action?", SuccessStatus: 202, SuccessType: "text/xml", SuccessBody: "<ok/>",
		},
	})
	newSignedRequest := func(age time.Duration) *http.Request {
		timestamp := clock.Now().Add(-age).UnixMilli()
		mac := hmac.New(sha512.New, key)
		fmt.Fprintf(mac, "POST %s?b=1&a=%%20\nn1\n%s%d", publicURL, body, timestamp)
		r := newPostRequest(body, "X-Acme", fmt.Sprintf("at=%d;mac=%s", timestamp, base64.RawURLEncoding.EncodeToString(mac.Sum(nil))),
			"X-Nonce", "n1", "X-Action", "paid", "X-Forwarded-Host", "elsewhere.example.com")
		r.URL.RawQuery = "b=1&a=%20"
		return r
	}
	e := assertAccepted(t, source, newSignedRequest(59*time.Minute))
	w := httptest.NewRecorder()
	source.Acknowledge(w, e)
	if e.ID != "7" || e.Type != "order.paid" || w.Code != 202 || w.Body.String() != "<ok/>" || w.Header().Get("Content-Type") != "text/xml" {
		t.Errorf("got %+v, response %d %s", e, w.Code, w.Body)
	}
	assertRejected(t, source, newSignedRequest(61*time.Minute), hookwell.ReasonTimestampTooOld)
	assertRejected(t, source, newSignedRequest(-6*time.Minute), hookwell.ReasonTimestampInFuture)
	assertAccepted(t, source, hookwelltest.Request(t, source, "/?x=1", hookwell.Event{}))
}

func TestEveryAlgorithmSignsAndVerifies(t *testing.T) {
	for _, algorithm := range []string{"hmac-sha256", "hmac-sha1", "hmac-sha512", "ed25519", "ecdsa-sha256", "rsa-sha256", "token", "basic"} {
		config := hookwell.SourceConfig{Custom: &hookwell.Scheme{Algorithm: algorithm, Signature: "header.X-Signature"}}
		source, other := hookwelltest.NewSource(t, config), hookwelltest.NewSource(t, config)
		assertAccepted(t, source, hookwelltest.Request(t, source, "/", hookwell.Event{}))
		assertRejected(t, source, hookwelltest.Request(t, other, "/", hookwell.Event{}), hookwell.ReasonSignatureMismatch)
		assertRejected(t, source, newPostRequest("{}"), hookwell.ReasonSignatureMissing)
	}
}

func TestTimestampInBody(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Custom: &hookwell.Scheme{Signature: "header.X-Signature", Time: "body.sent", TimeUnit: "rfc3339"}})
	assertAccepted(t, source, hookwelltest.Request(t, source, "/", hookwell.Event{}))
	assertRejected(t, source, hookwelltest.Request(t, source, "/", hookwell.Event{Time: time.Now().Add(-time.Hour)}), hookwell.ReasonTimestampTooOld)
}

func TestIDOverridePreservesSignedID(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard", ID: "body.data.id", Type: "header.X-Kind"})
	e := assertAccepted(t, source, hookwelltest.Request(t, source, "/", hookwell.Event{Type: "k", Body: []byte(`{"data":{"id":"inner"}}`)}))
	again := assertAccepted(t, source, must(source.Sign(e, "")))
	if signedID := e.Header.Get("Webhook-Id"); e.ID != "inner" || e.Type != "k" || signedID == "inner" || again.Header.Get("Webhook-Id") != signedID {
		t.Errorf("got %+v, then %+v", e, again)
	}
}

func TestSampleSetsConfiguredIDAndTypeFields(t *testing.T) {
	newCustomConfig := func(c hookwell.Scheme) hookwell.SourceConfig {
		c.Signature = "header.X-Signature"
		return hookwell.SourceConfig{Custom: &c}
	}
	for name, config := range map[string]hookwell.SourceConfig{
		"nested":       newCustomConfig(hookwell.Scheme{ID: "body.event.id", Type: "body.event.name"}),
		"in two parts": newCustomConfig(hookwell.Scheme{ID: "body.list.0.id|header.X-Id", Type: "body.object+body.action"}),
		"in the query": newCustomConfig(hookwell.Scheme{ID: "query.id", Type: "query.kind"}),
		"in a form":    newCustomConfig(hookwell.Scheme{ID: "form.uid", Type: "form.kind", Time: "form.at"}),
		"in a batch":   newCustomConfig(hookwell.Scheme{Batch: "data.events", ID: "item.uid", Type: "item.meta.kind"}),
		"in a list":    newCustomConfig(hookwell.Scheme{Batch: "@this", ID: "item.uid", Type: "item.kind"}),
		"in lines":     newCustomConfig(hookwell.Scheme{Batch: "@lines", ID: "item.uid", Type: "item.kind"}),
		"signed":       newCustomConfig(hookwell.Scheme{ID: "body.uid", Type: "body.type", Content: "{id}.{query.nonce}.{body}"}),
		"overridden":   {Scheme: "github", ID: "body.repository.id", Type: "header.X-GitHub-Event+body.action?"},
		"numeric ID":   {Scheme: "telegram"},
		"Plaid":        {Scheme: "plaid", ID: "body.item_id"},
	} {
		source := hookwelltest.NewSource(t, config)
		for _, id := range []string{"42", "evt_1"} {
			e := assertAccepted(t, source, hookwelltest.Request(t, source, "/?a=1", hookwell.Event{ID: id, Type: "order.paid", Query: "b=2"}))
			if _, err := e.JSON(); e.ID != id || e.Type != "order.paid" || err != nil {
				t.Errorf("%s: got ID %q and type %q from %s: %v", name, e.ID, e.Type, e.Body, err)
			}
		}
		if a, b := source.Sample("", ""), source.Sample("", ""); a.ID == b.ID || a.Type == "" {
			t.Errorf("%s: two samples have the IDs %q and %q, and the type %q", name, a.ID, b.ID, a.Type)
		}
	}
}

func TestGeneratedSecretMeetsSecretMin(t *testing.T) {
	for _, encoding := range []string{"text", "hex", "base64"} {
		config := hookwell.SourceConfig{Name: "acme", Custom: &hookwell.Scheme{Signature: "header.X-Signature", SecretEncoding: encoding, SecretMin: 101}}
		secret, _, err := hookwell.GenerateSecret(config)
		if config.Secrets = []string{secret}; err == nil {
			_, err = hookwell.NewSource(config)
		}
		if err != nil {
			t.Errorf("%s: %v", encoding, err)
		}
	}
}

func TestNewSourceRejectsInvalidCustomScheme(t *testing.T) {
	const header = "header.X-Signature"
	for expected, custom := range map[string]hookwell.Scheme{
		"name the field":          {},
		"not a field":             {Signature: "X-Signature"},
		"must contain {body}":     {Signature: header, Content: "{url}"},
		"must contain {ts}":       {Signature: header, Time: "header.X-Time"},
		"anyone could change":     {Signature: header, Time: "body.at|header.X-Time"},
		"needs a time":            {Signature: header, Content: "{ts}{body}"},
		"given twice":             {Signature: header, Format: "t={ts},{sig}", Time: "header.X-Time", Content: "{ts}{body}"},
		"needs a separator":       {Signature: header, Format: "{ts}:{sig}", Content: "{ts}{body}"},
		"{sig} once":              {Signature: header, Format: "sha256="},
		"{nonce} is unknown":      {Signature: header, Content: "{nonce}{body}"},
		"closing brace":           {Signature: header, Content: "{body}{ts"},
		"needs the id":            {Signature: header, Content: "{id}{body}"},
		"set the public URL":      {Signature: header, Content: "{url}{body}"},
		"inside the body":         {Signature: "body.signature"},
		`algorithm "md5"`:         {Signature: header, Algorithm: "md5"},
		`encoding "base32"`:       {Signature: header, Encoding: "base32"},
		`time unit "ms"`:          {Signature: header, TimeUnit: "ms"},
		"signs nothing":           {Signature: header, Algorithm: "token", Content: "{body}"},
		"would be stored":         {Signature: "body.token", Algorithm: "token"},
		"user:password":           {Algorithm: "basic"},
		"stored with it":          {Signature: "header.X-Token| form.token", Algorithm: "token"},
		"body that it covers":     {Signature: "item.signature", Batch: "@this"},
		"change the time":         {Signature: header, Time: "body.at+query.fraction"},
		"valid for any query":     {Signature: header, Methods: []string{"POST", "get"}},
		"needs a secret_encoding": {Signature: header, SecretPrefix: "key_"},
		"not a 2xx":               {Signature: header, SuccessStatus: 302},
		"204 cannot have":         {Signature: header, SuccessStatus: 204, SuccessBody: "ok"},
		"signature's encoding ":   {Signature: header, Encoding: "text"},
	} {
		_, err := hookwell.NewSource(hookwell.SourceConfig{Name: "acme", Secrets: []string{rand.Text()}, Custom: &custom})
		if !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}
