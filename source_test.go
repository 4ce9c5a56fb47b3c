package hookwell_test

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/internal/testutil/logtest"
)

func TestSignatureCoversTheExactBytes(t *testing.T) {
	for name := range signatureHeaders {
		source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: name})
		for _, body := range []string{"{ \"b\":1.0, \"a\":\"\\u001B\\/\" }\r\n", "", "plain text", "\x00\xff", "\x1f\x8b\x08", `{"type":{"id":7}}`} {
			r := hookwelltest.Request(t, source, "/", hookwell.Event{Body: []byte(body)})
			if e := assertAccepted(t, source, r); string(e.Body) != body || e.Source != "test" {
				t.Errorf("%s: got %+v for %q", name, e, body)
			}
		}
		rapid.Check(t, func(rt *rapid.T) {
			body := rapid.SliceOfN(rapid.Byte(), 1, 200).Draw(rt, "body")
			r := hookwelltest.Request(t, source, "/", hookwell.Event{Body: body})
			changed := slices.Clone(body)
			changed[rapid.IntRange(0, len(body)-1).Draw(rt, "at")] ^= rapid.ByteMin(1).Draw(rt, "bits")
			_, err := source.Verify(r, body)
			if _, changedErr := source.Verify(r, changed); err != nil || getReason(changedErr) != hookwell.ReasonSignatureMismatch {
				rt.Fatalf("%s: original body: %v; changed body: %v", name, err, changedErr)
			}
		})
	}
}

func TestInvalidSignaturesGetIdentical401(t *testing.T) {
	expected := http.Header{"Content-Type": {"application/json"}}
	for name, header := range signatureHeaders {
		source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: name, Logger: new(logtest.Buffer).Logger()})
		other := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: name})
		e := source.Sample("", "")
		signed := hookwelltest.Headers(t, source, e)
		valid := signed.Get(header)
		for i, values := range [][]string{
			nil, {""}, {"abc"}, {valid[:len(valid)-2]}, {valid + "0"}, {strings.Repeat("é", 64)}, {valid, valid}, {valid, ""},
			{strings.Repeat(valid+" ,", 17)}, {valid + strings.Repeat(" ", 1<<20)}, hookwelltest.Headers(t, other, e)[header],
		} {
			r := newPostRequest(string(e.Body))
			r.Header = signed.Clone()
			r.Header[header] = values
			w := httptest.NewRecorder()
			_, err := source.Read(w, r, nil)
			if err == nil || w.Code != http.StatusUnauthorized || w.Body.String() != unauthorizedBody || !reflect.DeepEqual(w.Header(), expected) {
				t.Errorf("%s, case %d: %v, %d %v %s", name, i, err, w.Code, w.Header(), w.Body)
			}
		}
		w := httptest.NewRecorder()
		if source.Refuse(w, hookwell.ReasonSignatureReused); w.Code != http.StatusUnauthorized || w.Body.String() != unauthorizedBody {
			t.Errorf("Refuse responded with %d %s", w.Code, w.Body)
		}
	}
}

func TestRefusalReasons(t *testing.T) {
	secret, clock := rand.Text(), hookwelltest.NewClock()
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe", Secrets: []string{secret}, Clock: clock})
	now := fmt.Sprint(clock.Now().Unix())
	signAt := func(timestamp string) string {
		return "t=" + timestamp + ",v1=" + computeHMACHex(secret, timestamp+".{}")
	}
	wrong := ",v1=" + computeHMACHex("", now+".{}")
	for header, expected := range map[string]hookwell.Reason{
		signAt(now):                                 "",
		"v9=x,v0=00" + wrong + "," + signAt(now):    "",
		signAt(now) + strings.Repeat(wrong, 15):     "",
		signAt(now) + strings.Repeat(wrong, 16):     hookwell.ReasonTooManySignatures,
		"t=" + now + wrong:                          hookwell.ReasonSignatureMismatch,
		strings.Replace(signAt(now), "v1", "v0", 1): hookwell.ReasonSignatureMalformed,
		signAt(now) + ",t=" + now:                   hookwell.ReasonSignatureMalformed,
		"t=," + signAt(now):                         hookwell.ReasonSignatureMalformed,
		"v1=" + computeHMACHex(secret, ".{}"):       hookwell.ReasonTimestampInvalid,
		signAt(now + "000"):                         hookwell.ReasonTimestampInvalid,
		signAt(now + ".0"):                          hookwell.ReasonTimestampInvalid,
		signAt("+" + now):                           hookwell.ReasonTimestampInvalid,
		signAt("18446744073709551616" + now):        hookwell.ReasonTimestampInvalid,
		signAt("0"):                                 hookwell.ReasonTimestampTooOld,
		signAt("99999999999"):                       hookwell.ReasonTimestampInFuture,
	} {
		if _, err := source.Verify(newPostRequest("{}", "Stripe-Signature", header), []byte("{}")); getReason(err) != expected {
			t.Errorf("%.60s: got %v, expected %q", header, err, expected)
		}
	}
}

func TestSignedHeaderMustBeSentOnce(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard"})
	for _, header := range []string{"Webhook-Id", "Webhook-Timestamp"} {
		r := hookwelltest.Request(t, source, "/", hookwell.Event{})
		r.Header.Add(header, r.Header.Get(header))
		assertRejected(t, source, r, hookwell.ReasonHeaderRepeated)
	}
	r := hookwelltest.Request(t, source, "/", hookwell.Event{})
	r.Header.Del("Webhook-Id")
	assertRejected(t, source, r, hookwell.ReasonSignatureMissing)
}

func TestToleranceAppliesToPastAndFuture(t *testing.T) {
	for _, name := range []string{"standard", "stripe"} {
		for _, c := range []struct {
			tolerance, skew time.Duration
			expected        string
		}{
			{0, -300 * time.Second, ""}, {0, 300 * time.Second, ""},
			{0, -301 * time.Second, "timestamp_too_old: signed 5m1s before"},
			{0, 301 * time.Second, "timestamp_in_future: signed 5m1s after"},
			{30 * time.Minute, -29 * time.Minute, ""}, {time.Minute, 2 * time.Minute, "timestamp_in_future"},
		} {
			clock := hookwelltest.NewClock()
			source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: name, Clock: clock, Tolerance: c.tolerance})
			signed := clock.Now().Add(c.skew)
			clock.Advance(900 * time.Millisecond)
			r := hookwelltest.Request(t, source, "/", hookwell.Event{Time: signed})
			e, err := source.Verify(r, peekBody(r))
			if c.expected == "" && (err != nil || !e.Time.Equal(signed)) || !strings.Contains(fmt.Sprint(err), c.expected) {
				t.Errorf("%s, %s off: got time %v and %v", name, c.skew, e.Time, err)
			}
		}
	}
}

func TestEitherSecretSignsDuringRotation(t *testing.T) {
	for name := range signatureHeaders {
		secrets := []string{hookwelltest.Secret(t, name), hookwelltest.Secret(t, name)}
		both := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: name, Secrets: []string{" " + secrets[0] + "\r\n", secrets[1]}})
		for i, secret := range secrets {
			one := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: name, Secrets: []string{secret}})
			e := assertAccepted(t, both, hookwelltest.Request(t, one, "/", hookwell.Event{}))
			if e.SecretID != both.SecretIDs()[i] || e.SecretID == both.SecretIDs()[1-i] {
				t.Errorf("%s: secret %d matched as %q of %q", name, i, e.SecretID, both.SecretIDs())
			}
			// An application that has only this secret accepts the forward.
			assertAccepted(t, one, must(both.Sign(e, "")))
		}
		first := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: name, Secrets: secrets[:1]})
		assertAccepted(t, first, must(both.Sign(hookwell.Event{SecretID: "retired"}, "")))
	}
}

func TestResigningChangesOnlySignature(t *testing.T) {
	clock := hookwelltest.NewClock()
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard", Clock: clock})
	e := assertAccepted(t, source, hookwelltest.Request(t, source, "/?a=1&b=2", hookwell.Event{Header: http.Header{"X-Kept": {"yes"}}}))
	before := e.Header.Clone()
	clock.Advance(24 * time.Hour)
	e.Time = time.Time{}
	again := assertAccepted(t, source, must(source.Sign(e, "http://127.0.0.1/app?b=configured")))
	if again.ID != e.ID || !bytes.Equal(again.Body, e.Body) || again.Header.Get("X-Kept") != "yes" || again.Query != "b=configured&a=1" {
		t.Errorf("got %+v", again)
	}
	if !reflect.DeepEqual(e.Header, before) {
		t.Errorf("the event's header became %v", e.Header)
	}
	if _, err := source.Sign(hookwell.Event{ID: "a\r\nX-Injected: 1"}, ""); err == nil {
		t.Error("signed an ID with a line break")
	}
}

func TestPublicKeyVerifiesButCannotSign(t *testing.T) {
	config := hookwell.SourceConfig{Scheme: "standard", Mode: "ed25519"}
	private, public, err := hookwell.GenerateSecret(config)
	if err != nil || !strings.HasPrefix(public, "whpk_") {
		t.Fatal(public, err)
	}
	config.Secrets = []string{private}
	sender := hookwelltest.NewSource(t, config)
	config.Secrets = []string{public}
	receiver := hookwelltest.NewSource(t, config)
	assertAccepted(t, receiver, hookwelltest.Request(t, sender, "/", hookwell.Event{}))
	if _, err := receiver.Sign(hookwell.Event{}, ""); err == nil || receiver.CanSign() || !sender.CanSign() {
		t.Error("only the source with the private key should sign")
	}
}

func TestHeaderOverridesSignatureHeader(t *testing.T) {
	secrets := []string{rand.Text()}
	renamed := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe", Secrets: secrets, Header: "x-signature"})
	r := hookwelltest.Request(t, renamed, "/", hookwell.Event{ID: "evt_1", Type: "a.b"})
	if e := assertAccepted(t, renamed, r); e.ID != "evt_1" || e.Type != "a.b" || r.Header.Get("X-Signature") == "" {
		t.Errorf("got %+v", e)
	}
	unrenamed := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe", Secrets: secrets})
	assertRejected(t, renamed, hookwelltest.Request(t, unrenamed, "/", hookwell.Event{}), hookwell.ReasonSignatureMissing)
}

func TestNewSourceRejectsInvalidConfig(t *testing.T) {
	valid, short := rand.Text(), rand.Text()[:15]
	encoded := func(n int) string { return base64.StdEncoding.EncodeToString([]byte(valid[:n])) }
	type config = hookwell.SourceConfig
	for i, c := range []struct {
		config
		expected string
	}{
		{config{Scheme: "stripe", Secrets: []string{}}, "no secret"},
		{config{Scheme: "stripe", Secrets: []string{" \n"}}, "secret 1 is empty"},
		{config{Scheme: "stripe", Secrets: []string{valid, ""}}, "secret 2 is empty"},
		{config{Scheme: "stripe", Secrets: []string{"whsec_"}}, "too short"},
		{config{Scheme: "github", Secrets: []string{short}}, "16 characters"},
		{config{Scheme: "github", Secrets: slices.Repeat([]string{valid}, 17)}, "too many"},
		{config{Scheme: "standard", Secrets: []string{"whsec_"}}, "too short"},
		{config{Scheme: "standard", Secrets: []string{"whsec_!!!!"}}, "not valid base64"},
		{config{Scheme: "standard", Secrets: []string{"whsec_" + encoded(23)}}, "24 bytes"},
		{config{Scheme: "standard", Secrets: []string{"v1,whsec_" + encoded(24)}}, "must start with whsec_"},
		{config{Scheme: "standard", Mode: "ed25519"}, "not a key for ed25519"},
		{config{Scheme: "standard", Mode: "ed25519", Secrets: []string{"whpk_" + base64.StdEncoding.EncodeToString(make([]byte, 32))}}, "not a key"},
		{config{Scheme: "standard", Mode: "rsa"}, "use one of hmac, ed25519"},
		{config{Scheme: "github", Mode: "token"}, "has no modes"},
		{config{Scheme: "Strpie"}, "did you mean stripe"},
		{config{}, "no scheme"},
		{config{Scheme: "stripe", Tolerance: 31 * time.Minute}, "out of range"},
		{config{Scheme: "stripe", Tolerance: -time.Second}, "out of range"},
		{config{Scheme: "stripe", Tolerance: 300}, "out of range"},
		{config{Scheme: "stripe", MaxBody: -1}, "negative"},
		{config{Scheme: "stripe", Header: "X Signature"}, "not a header's name"},
		{config{Scheme: "stripe", ID: "data.id"}, "not a field"},
		{config{Scheme: "stripe", ID: "item.id"}, "no batch"},
		{config{Scheme: "stripe", Options: map[string]string{"topic": "x"}}, "takes none"},
		{config{Scheme: "stripe", Name: "a/b"}, "a name is"},
	} {
		if c.Name == "" {
			c.Name = "payments"
		}
		if c.Secrets == nil {
			c.Secrets = []string{valid}
		}
		_, err := hookwell.NewSource(c.config)
		text := fmt.Sprint(err)
		if !strings.Contains(text, c.expected) || !strings.Contains(text, c.Name) {
			t.Errorf("case %d: got %v, expected %q", i, err, c.expected)
		}
		if strings.Contains(text, valid[:10]) || strings.Contains(text, short) || strings.Contains(text, encoded(12)) {
			t.Errorf("case %d quotes the secret: %v", i, err)
		}
	}
}

func TestSecretWithByteOrderMark(t *testing.T) {
	secret := rand.Text() + "$x"
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github", Secrets: []string{"\uFEFF" + secret + "\r\n"}})
	assertAccepted(t, source, newPostRequest("{}", "X-Hub-Signature-256", "sha256="+computeHMACHex(secret, "{}")))
}

func TestValidationRunsAfterTheSignature(t *testing.T) {
	var log logtest.Buffer
	errRule := errors.New("amount marker is negative")
	calls := 0
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe", Logger: log.Logger(), Validate: func(e hookwell.Event) error {
		if calls++; e.Type == "bad" {
			return errRule
		}
		return nil
	}})
	assertRejected(t, source, newPostRequest("not JSON"), hookwell.ReasonSignatureMissing)
	notJSON := assertRejected(t, source, hookwelltest.Request(t, source, "/", hookwell.Event{Body: []byte("not JSON")}), hookwell.ReasonNotJSON)
	if calls != 0 || notJSON.Code != http.StatusBadRequest {
		t.Errorf("%d calls, status %d", calls, notJSON.Code)
	}
	w := httptest.NewRecorder()
	_, err := source.Read(w, hookwelltest.Request(t, source, "/", hookwell.Event{Type: "bad"}), nil)
	if w.Code != http.StatusUnprocessableEntity || !errors.Is(err, errRule) || strings.Contains(w.Body.String()+log.String()+err.Error(), "marker") {
		t.Errorf("got %d %s and %v", w.Code, w.Body, err)
	}
	assertAccepted(t, source, hookwelltest.Request(t, source, "/", hookwell.Event{}))
}

func TestEventJSON(t *testing.T) {
	const form = "application/x-www-form-urlencoded; charset=utf-8"
	for _, c := range []struct{ contentType, body, expected, expectedError string }{
		{"text/plain", `{ "a": 1 }`, `{ "a": 1 }`, ""},
		{form, `{"a":1}`, `{"a":1}`, ""},
		{form, `payload=%7B%22a%22%3A+1%7D`, `{"a": 1}`, ""},
		{form, `n=2&n=1&e=&q=%27`, `{"e":"","n":["2","1"],"q":"'"}`, ""},
		{form, `payload=%7B`, "", "x-www-form-urlencoded"},
		{form, `a=%zz`, "", "x-www-form-urlencoded"},
		{form, `{"a":"b=c"`, "", "x-www-form-urlencoded"},
		{"application/xml", `<a b="c"/>`, "", "application/xml"},
		{"", "", "", "content type none"},
		{"application/json", strings.Repeat("[", 1<<20), "", "application/json"},
	} {
		got, err := hookwell.Event{Body: []byte(c.body), Header: http.Header{"Content-Type": {c.contentType}}}.JSON()
		if string(got) != c.expected || (err == nil) != (c.expectedError == "") || !strings.Contains(fmt.Sprint(err), c.expectedError) {
			t.Errorf("%.30s: got %s and %v", c.body, got, err)
		}
	}
}

func TestFormattedSourceOmitsSecret(t *testing.T) {
	secret := rand.Text()
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github", Secrets: []string{secret}})
	if text := fmt.Sprintf("%v %+v %#v", source, source, source); strings.Contains(text, secret) {
		t.Error(text)
	}
}
