package catalog_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/forward"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

// Numeric IDs are valid in every scheme. These two are equal as float64 values.
const idA, idB = "9007199254740992", "9007199254740993"

func TestCatalogHasAtLeast80Schemes(t *testing.T) {
	if n := len(hookwell.Schemes()); n < 80 {
		t.Errorf("there are %d schemes", n)
	}
}

func TestVerifiesSignedSample(t *testing.T) {
	forEachScheme(t, func(t *testing.T, p *provider) {
		e, err := p.signSample(idA).verifyWith(p.source)
		if err != nil {
			t.Fatal(err)
		}
		if p.def.ID != "" && e.ID != idA || p.def.ID == "" && e.ID != "" {
			t.Errorf("ID = %q", e.ID)
		}
		if expected := p.def.Sample.Type; e.Type != expected {
			t.Errorf("type = %q, expected %q", e.Type, expected)
		}
		if _, err := e.JSON(); err != nil {
			t.Errorf("a handler cannot read the sample: %v", err)
		}
	})
}

func TestAcceptsEitherSecretDuringRotation(t *testing.T) {
	forEachScheme(t, func(t *testing.T, p *provider) {
		other := p.newSourceWith(withSecrets()) // generates a new secret
		if _, err := captureRequest(hookwelltest.Request(t, other, "/", hookwell.Event{})).verifyWith(p.source); err == nil {
			t.Error("another secret's signature was accepted")
		}
		_, next, _ := p.def.GenerateSecret()
		if _, err := p.signSample("").verifyWith(p.newSourceWith(withSecrets(next, p.config.Secrets[0]))); err != nil {
			t.Errorf("the second secret was rejected: %v", err)
		}
	})
}

func flipBit(text string, i int) string { return text[:i] + string([]byte{text[i] ^ 1}) + text[i+1:] }

// listSignedValues lists what is signed in a sample whose body is not signed whole.
func listSignedValues(p *provider, w testRequest) (texts []string, isPartial bool) {
	switch p.label {
	case "adyen":
		return []string{idA, "ExampleShop", "order-1042", "4200", "EUR", "AUTHORISATION", "true"}, true
	case "mailgun":
		_, after, _ := strings.Cut(w.body, `"token":"`)
		return []string{after[:50], fmt.Sprint(p.clock.Now().Unix())}, true
	case "mercadopago":
		return []string{idA}, true
	case "msgraph":
		return p.config.Secrets, true
	case "sns":
		return []string{idA, "Notification", "Order placed", "1042}", p.config.Options["topic_arn"]}, true
	case "appstore":
		return []string{strings.Split(w.body, ".")[1][:100]}, true
	}
	return nil, p.def.Algorithm.IsBearer() || p.label == "pubsub" || p.label == "monday"
}

func TestRejectsModifiedSignedBytes(t *testing.T) {
	forEachScheme(t, func(t *testing.T, p *provider) {
		valid := p.signSample(idA)
		mutationCount := 0
		assertMutationsRejected := func(where string, from, to int, change func(int) testRequest) {
			for i := from; i < to; i++ {
				if _, err := change(i).verifyWith(p.source); err == nil {
					t.Errorf("a change to byte %d of %s was accepted", i, where)
				}
				mutationCount++
			}
		}
		inBody := func(i int) testRequest { w := valid; w.body = flipBit(w.body, i); return w }
		texts, isPartial := listSignedValues(p, valid)
		if !isPartial {
			texts = []string{valid.body}
		}
		for _, text := range texts {
			start := strings.Index(valid.body, text)
			assertMutationsRejected("the body", start, start+len(text), inBody)
		}
		signed := strings.ToLower(p.def.Signature + "|" + p.def.Time + "|" + strings.ReplaceAll(p.def.Content, "{id}", "{"+p.def.ID+"}"))
		signed = strings.NewReplacer("{n}", "1", "}", "|").Replace(signed) + "|"
		for name, values := range valid.header {
			if !strings.Contains(signed, "header."+strings.ToLower(name)+"|") {
				continue
			}
			start := 0
			for piece := range strings.SplitSeq(values[0], ".") { // of a JWT
				// The last digit of base64 has unused bits.
				assertMutationsRejected(name, start, start+len(strings.TrimRight(piece, "="))-1, func(i int) testRequest { return valid.withHeader(name, flipBit(values[0], i)) })
				start += len(piece) + 1
			}
		}
		assertMutationsRejected("the query", 0, len(valid.query), func(i int) testRequest { w := valid; w.query = flipBit(w.query, i); return w })
		if mutationCount == 0 {
			t.Fatal("nothing was changed")
		}
	})
}

func TestRejectsUnsignedRequestWithUniform401(t *testing.T) {
	forEachScheme(t, func(_ *testing.T, p *provider) {
		receiver, sample := p.newReceiver(), p.sender.Sample("", "")
		receiver.assertRejected("unsigned", testRequest{sample.Method, "", sample.Header, string(sample.Body)})
		for _, body := range []string{"", "{}", "[]", "null", "a=b", "%zz", "\x00\xff", strings.Repeat("[", 20_000)} {
			receiver.assertRejected(fmt.Sprintf("body %.10q", body), testRequest{http.MethodPost, "", sample.Header, body})
		}
		receiver.assertHandled(0)
	})
}

func TestVerifiesAgainstPublicURL(t *testing.T) {
	forEachScheme(t, func(t *testing.T, p *provider) {
		if !p.def.NeedsURL {
			return
		}
		if _, err := p.signSample("").verifyWith(p.newSourceWith(withURL(publicURL + "/other"))); err == nil {
			t.Error("a signature for another URL was accepted")
		}
		c := p.config
		c.Name, c.URL = "test", ""
		if _, err := hookwell.NewSource(c); err == nil || !strings.Contains(err.Error(), "URL") {
			t.Errorf("with no public URL, got %v", err)
		}
	})
}

func TestEnforcesTimestampTolerance(t *testing.T) {
	forEachScheme(t, func(t *testing.T, p *provider) {
		w, signedAt := p.signSample(""), p.clock.Now()
		if must(w.verifyWith(p.source)).Time.IsZero() {
			return
		}
		past := min(max(p.def.Tolerance, p.def.MaxRetryAge), 365*24*time.Hour)
		for age, expected := range map[time.Duration]bool{
			past: true, past + time.Second: p.def.MaxRetryAge == scheme.Forever,
			-p.def.Tolerance: true, -p.def.Tolerance - time.Second: false,
		} {
			p.clock.Set(signedAt.Add(age))
			if _, err := w.verifyWith(p.source); (err == nil) != expected {
				t.Errorf("at an age of %s, got %v", age, err)
			}
		}
	})
}

func TestAcceptsLastRetryWithOriginalTimestamp(t *testing.T) {
	for label, last := range map[string]time.Duration{
		"linear": time.Minute + 7*time.Hour, "sendgrid": 24 * time.Hour, "mailgun": 8 * time.Hour, "zoom": 85 * time.Minute,
		"discord/events": 10 * time.Minute, "sanity": time.Hour, "mercadopago": 15 * 24 * time.Hour,
	} {
		p := newProvider(t, label)
		w := p.signSample("")
		p.clock.Advance(last)
		if _, err := w.verifyWith(p.source); err != nil {
			t.Errorf("%s: %v", label, err)
		}
	}
}

func TestDeduplicatesOnlyEqualEvents(t *testing.T) {
	forEachScheme(t, func(t *testing.T, p *provider) {
		receiver, a := p.newReceiver(), p.sender.Sample(idA, "")
		first := p.signEvent(a)
		receiver.assertAccepted(first, p.signSample(idB))
		events := receiver.assertHandled(2)
		if got := string(events[0].Body); got != first.body && p.label != "msgraph" { // its secret is redacted
			t.Errorf("stored %q, sent %q", got, first.body)
		}

		identified := p.def.ID != "" && !p.def.UnstableID
		expected := 2
		if !identified && events[0].Time.IsZero() {
			expected++ // a replay cannot be distinguished from an equal event
		}
		receiver.assertAccepted(first)
		receiver.assertHandled(expected)

		p.clock.Advance(time.Minute)
		if !identified {
			expected++
		}
		receiver.assertAccepted(p.signEvent(a))
		receiver.assertHandled(expected)
	})
}

func TestSuccessResponseForNewAndDuplicateEvents(t *testing.T) {
	expectedResponses := map[string]string{
		"standard": "204  ", "standard/ed25519": "204  ", "stripe": "204  ", "github": "204  ", "msgraph": "202  ",
		"twilio":  `200 text/xml <?xml version="1.0" encoding="UTF-8"?><Response/>`,
		"adyen":   "200 text/plain; charset=utf-8 [accepted]",
		"discord": `200 application/json {"type":5}`, "discord/events": "204 application/json ",
		"supabase": "200 application/json {}",
	}
	expectedResponses["adyen/body"] = expectedResponses["adyen"]
	forEachScheme(t, func(t *testing.T, p *provider) {
		expected, ok := expectedResponses[p.label]
		if !ok {
			expected = "200  "
		}
		receiver, w := p.newReceiver(), p.signSample("")
		for range 2 {
			a := receiver.sendRequest(w)
			if got := fmt.Sprint(a.Code, " ", a.Header().Get("Content-Type"), " ", a.Body); got != expected {
				t.Errorf("got %q, expected %q", got, expected)
			}
		}
	})
}

func TestSecretIsNotStored(t *testing.T) {
	forEachScheme(t, func(t *testing.T, p *provider) {
		receiver, w := p.newReceiver(), p.signSample("")
		if slices.Contains([]string{"gitlab", "buildkite"}, p.label) { // they can send both
			w = w.withHeader(strings.TrimPrefix(must(hookwell.LookupScheme(p.label, "token")).Signature, "header."), p.config.Secrets[0])
		}
		receiver.assertAccepted(w.withHeader("X-Original-Url", "/test?"+w.query)) // as proxies add
		e := receiver.assertHandled(1)[0]
		stored := fmt.Sprint(e.Header, must(url.QueryUnescape(e.Query)), string(e.Body))
		if token := p.config.Options["url_token"]; token != "" && strings.Contains(stored, token) {
			t.Errorf("the URL's token is in %s", stored)
		}
		if strings.Contains(stored, p.config.Secrets[0]) || e.Header.Get("Authorization") != "" {
			t.Errorf("a credential is in %s", stored)
		}
	})
}

func TestForwardVerifiesAfter24Hours(t *testing.T) {
	forEachScheme(t, func(t *testing.T, p *provider) {
		receiver := p.newReceiver()
		original := p.signSample(idA)
		receiver.assertAccepted(original)
		stored := receiver.assertHandled(1)[0]
		p.clock.Advance(24 * time.Hour)

		server := httptest.NewUnstartedServer(nil)
		defer server.Close()
		c := forward.Config{URL: "http://" + server.Listener.Addr().String() + "/app", Source: p.source, Clock: p.clock}
		application := p.newSourceWith(withURL(c.URL))
		if !p.source.CanSign() {
			c.Secret = hookwelltest.Secret(t, "standard")
			application = hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard", Secrets: []string{c.Secret}, Clock: p.clock})
		}
		received := make(chan hookwell.Event, 1)
		server.Config.Handler = application.Handler(func(_ http.ResponseWriter, _ *http.Request, e hookwell.Event) { received <- e })
		server.Start()
		if err := must(forward.New(c))(t.Context(), stored); err != nil {
			t.Fatal(err)
		}
		select {
		case e := <-received:
			// These schemes have their timestamp in the body.
			if string(e.Body) != original.body && p.label != "linear" && p.label != "mailgun" {
				t.Errorf("forwarded %s, received %s", e.Body, original.body)
			}
			if c.Secret == "" && (e.Type != stored.Type || e.ID != stored.ID && p.def.ID != "header.Idempotency-Key") {
				t.Errorf("forwarded as %q %q, stored as %q %q", e.Type, e.ID, stored.Type, stored.ID)
			}
		default:
			t.Error("the application treated the event as a handshake")
		}
	})
}
