package forward_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/forward"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/catalog"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func generateSecret(t *testing.T, c hookwell.SourceConfig) string {
	t.Helper()
	secret, _, err := hookwell.GenerateSecret(c)
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

// receiveEvent returns the event that source stores for r.
func receiveEvent(t *testing.T, source *hookwell.Source, r *http.Request) inbox.Event {
	t.Helper()
	e, err := source.Verify(r, must(io.ReadAll(r.Body)))
	if err != nil {
		t.Fatal(err)
	}
	return inbox.Event{Event: source.Items(e)[0].Event, InboxID: "1", Attempt: 2, IdempotencyKey: "key"}
}

// forwardEvent forwards e with c, whose URL it sets, and returns the request that arrives.
func forwardEvent(t *testing.T, c forward.Config, e inbox.Event) recordedRequest {
	t.Helper()
	url, requests := startRecordingServer(t, 200)
	c.URL = url
	if err := newHandler(t, c)(t.Context(), e); err != nil {
		t.Fatal(err)
	}
	return <-requests
}

// listAlternativeHeaders returns the canonical header names in a field of the form "header.A|header.B".
func listAlternativeHeaders(field string) (names []string) {
	for alternative := range strings.SplitSeq(field, "|") {
		if name, ok := strings.CutPrefix(alternative, "header."); ok && !strings.Contains(name, "+") {
			names = append(names, http.CanonicalHeaderKey(name))
		}
	}
	return names
}

// useLastAlternative moves each value of field from its first header to its last.
func useLastAlternative(header http.Header, field string) {
	if names := listAlternativeHeaders(field); len(names) > 1 && header[names[0]] != nil {
		header[names[len(names)-1]] = header[names[0]]
		delete(header, names[0])
	}
}

func TestEverySchemeVerifiesADayLater(t *testing.T) {
	const signedURL = "https://app.example.com/in"
	for _, d := range catalog.All() {
		t.Run(d.Name+"/"+d.Mode, func(t *testing.T) {
			t.Parallel()
			clock := hookwelltest.NewClock()
			source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: d.Name, Mode: d.Mode, URL: signedURL, Clock: clock})
			sentAt := clock.Now()
			sample := source.Sample("", "")
			// The definitions do not read these, but the providers send them.
			switch d.Name {
			case "linear":
				sample.Header.Set("Linear-Timestamp", strconv.FormatInt(sentAt.UnixMilli(), 10))
			case "sentry":
				sample.Header.Set("Sentry-Hook-Timestamp", strconv.FormatInt(sentAt.Unix(), 10))
			case "github":
				sample.Header.Set("X-Hub-Signature", "sha1=legacy")
			}
			events := []inbox.Event{receiveEvent(t, source, must(source.Sign(sample, "")))}
			signatureHeaders := listAlternativeHeaders(d.Signature)
			if len(signatureHeaders) > 1 {
				r := must(source.Sign(sample, ""))
				for _, field := range []string{d.Signature, d.Time, d.ID, d.Type} {
					useLastAlternative(r.Header, field)
				}
				events = append(events, receiveEvent(t, source, r))
			}
			clock.Advance(24 * time.Hour)

			assertNoStaleTimestamp := func(r recordedRequest) {
				t.Helper()
				for name, values := range r.Header {
					value := strings.Join(values, " ")
					isSigned := strings.Contains(name, "Timestamp") || slices.Contains(d.ListSignatureHeaders(), name)
					if isSigned && (strings.Contains(value, strconv.FormatInt(sentAt.Unix(), 10)) || strings.Contains(value, sentAt.UTC().Format("2006-01-02T15:04:05"))) {
						t.Errorf("%s has the original timestamp: %s", name, value)
					}
				}
			}
			for _, e := range events {
				r := forwardEvent(t, forward.Config{Source: source, SignURL: signedURL}, e)
				assertNoStaleTimestamp(r)
				// Some schemes tolerate old timestamps, so a successful verification is not enough.
				verified, err := source.Verify(r.Request, r.body)
				if err != nil || !verified.Time.IsZero() && clock.Now().Sub(verified.Time).Abs() > time.Second {
					t.Errorf("signed at %s, forwarded at %s: %v", verified.Time, clock.Now(), err)
				}
				if !bytes.Equal(r.body, e.Body) && !slices.Contains([]string{"linear", "mailgun", "sns", "appstore", "msgraph"}, d.Name) {
					t.Errorf("body is %s, expected %s", r.body, e.Body)
				}
				// An SDK may read only the header that the provider used.
				for _, name := range signatureHeaders {
					if e.Header[name] == nil {
						continue
					}
					single := r.Clone(t.Context())
					for _, other := range signatureHeaders {
						if other != name {
							single.Header.Del(other)
						}
					}
					if _, err := source.Verify(single, r.body); err != nil {
						t.Errorf("with only %s: %v", name, err)
					}
				}

				secret := hookwelltest.Secret(t, "standard")
				app := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard", Secrets: []string{secret}, Clock: clock})
				for _, optionalSource := range []*hookwell.Source{source, nil} {
					r := forwardEvent(t, forward.Config{Source: optionalSource, Secret: secret, Clock: clock}, e)
					assertNoStaleTimestamp(r)
					if _, err := app.Verify(r.Request, r.body); err != nil || !bytes.Equal(r.body, e.Body) {
						t.Errorf("with a destination secret: body %s, error %v", r.body, err)
					}
					for name, values := range e.Header {
						isSignature := slices.Contains(d.ListSignatureHeaders(), name) || strings.Contains(name, "Signature")
						if isSignature && slices.Equal(r.Header[name], values) {
							t.Errorf("with a destination secret, the provider's %s was forwarded", name)
						}
					}
				}
			}
		})
	}
}

func TestDestinationSecretRemovesACustomSchemesSignature(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{
		Custom: &hookwell.Scheme{Signature: "query.mac", Time: "header.X-Sent", Content: "{ts}.{body}"},
	})
	e := receiveEvent(t, source, hookwelltest.Request(t, source, "/?shop=7", hookwell.Event{}))
	r := forwardEvent(t, forward.Config{Source: source, Secret: hookwelltest.Secret(t, "standard")}, e)
	if r.URL.RawQuery != "shop=7" || r.Header.Get("X-Sent") != "" {
		t.Errorf("query %q, headers %v", r.URL.RawQuery, r.Header)
	}
}

func TestAlternativeHeadersHaveTheSameSignedID(t *testing.T) {
	// The ID is longer than Event.ID may be, or is not the source's ID.
	for _, c := range []hookwell.SourceConfig{{Scheme: "svix"}, {Scheme: "svix", ID: "body.data.id"}} {
		id := strings.Repeat("x", 600)
		source := hookwelltest.NewSource(t, c)
		e := source.Sample("", "")
		e.ID = ""
		e.Header.Set("Svix-Id", id)
		sent := must(source.Sign(e, ""))
		for _, name := range []string{"Id", "Timestamp", "Signature"} {
			useLastAlternative(sent.Header, "header.Svix-"+name+"|header.Webhook-"+name)
		}
		r := forwardEvent(t, forward.Config{Source: source}, receiveEvent(t, source, sent))
		if r.Header.Get("Webhook-Id") != id || r.Header.Get("Svix-Id") != id {
			t.Errorf("headers are %v", r.Header)
		}
	}
}

func compress(text string) []byte {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	must(io.WriteString(writer, text))
	writer.Close()
	return buffer.Bytes()
}

func TestCompressedBodyKeepsContentEncoding(t *testing.T) {
	body := compress(`{"id":"evt_1"}`)
	source := newStripeSource(t)
	for _, secret := range []string{"", hookwelltest.Secret(t, "standard")} {
		url, requests := startRecordingServer(t, 200)
		runAttempt(t, forward.Config{URL: url, Source: source, Secret: secret},
			hookwell.Event{Body: body, Header: http.Header{"Content-Encoding": {"gzip"}}})
		if r := <-requests; r.Header.Get("Content-Encoding") != "gzip" || !bytes.Equal(r.body, body) {
			t.Errorf("headers %v, body %q", r.Header, r.body)
		}
	}
}

func TestItemsOfACompressedBatchAreForwardedUncompressed(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "gocardless"})
	url, requests := startRecordingServer(t, 200, 200)
	fixture := newFixture(t, forward.Config{URL: url, Source: source})
	fixture.Send(hookwell.Event{Body: compress(`{"events":[{"id":"EV1"},{"id":"EV2"}]}`), Header: http.Header{"Content-Encoding": {"gzip"}}})
	if count := len(fixture.Results()); count != 2 {
		t.Fatalf("%d deliveries, expected 2", count)
	}
	for range 2 {
		r := <-requests
		if _, err := source.Verify(r.Request, r.body); err != nil || !json.Valid(r.body) || r.Header["Content-Encoding"] != nil {
			t.Errorf("headers %v, body %q, error %v", r.Header, r.body, err)
		}
	}
}

// readHeaderNames forwards e with c, and returns the header names as they were sent. An http.Server would canonicalize them.
func readHeaderNames(t *testing.T, c forward.Config, e hookwell.Event) (names []string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	c.URL = "http://" + listener.Addr().String()
	var raw bytes.Buffer
	done := make(chan struct{})
	go func() {
		defer close(done)
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		must(io.Copy(io.Discard, must(http.ReadRequest(bufio.NewReader(io.TeeReader(conn, &raw)))).Body))
		must(io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n"))
	}()
	if err := newHandler(t, c)(t.Context(), inbox.Event{Event: e}); err != nil {
		t.Fatal(err)
	}
	<-done
	head, _, _ := strings.Cut(raw.String(), "\r\n\r\n")
	for _, line := range strings.Split(head, "\r\n")[1:] {
		name, _, _ := strings.Cut(line, ":")
		names = append(names, name)
	}
	return names
}

func TestHeaderNamesHaveTheDocumentedLetterCase(t *testing.T) {
	for expectedNames, test := range map[string]struct {
		source hookwell.SourceConfig
		config forward.Config
	}{
		"X-GitHub-Event X-GitHub-Delivery X-GitHub-Hook-ID X-Hub-Signature-256": {source: hookwell.SourceConfig{Scheme: "github"}},
		"X-HubSpot-Signature-v3 X-HubSpot-Request-Timestamp":                    {source: hookwell.SourceConfig{Scheme: "hubspot"}},
		"X-WC-Webhook-Signature X-WC-Webhook-Delivery-ID":                       {source: hookwell.SourceConfig{Scheme: "woocommerce"}},
		"X-DocuSign-Signature-1":                                                {source: hookwell.SourceConfig{Scheme: "docusign"}},
		"svix-id svix-timestamp svix-signature":                                 {source: hookwell.SourceConfig{Scheme: "clerk"}},
		"Webhook-Signature":                                                     {source: hookwell.SourceConfig{Scheme: "gocardless"}},
		"X-ACME-Signature":                                                      {source: hookwell.SourceConfig{Scheme: "stripe", Header: "X-ACME-Signature"}},
		"x-acme-MAC X-ACME-Nonce": {source: hookwell.SourceConfig{
			Custom: &hookwell.Scheme{Signature: "header.x-acme-MAC", Content: "{header.X-ACME-Nonce}.{body}"},
		}},
		"X-GitHub-Event webhook-id webhook-signature": {
			hookwell.SourceConfig{Scheme: "github"}, forward.Config{Secret: hookwelltest.Secret(t, "standard")},
		},
		"X-API-Key User-Agent": {
			hookwell.SourceConfig{Scheme: "stripe"}, forward.Config{Header: http.Header{"X-API-Key": {"1"}, "user-agent": {"1"}}},
		},
	} {
		test.config.Source = hookwelltest.NewSource(t, test.source)
		e := test.config.Source.Sample("", "")
		for name := range strings.FieldsSeq(expectedNames) {
			e.Header.Set(name, "1")
		}
		names := readHeaderNames(t, test.config, e)
		for expected := range strings.FieldsSeq(expectedNames) {
			sent := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.EqualFold(name, expected) })
			if !slices.Equal(sent, []string{expected}) {
				t.Errorf("%s was sent as %q", expected, sent)
			}
		}
	}
}
