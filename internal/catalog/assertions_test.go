package catalog_test

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/postgres"
	"github.com/go-hookwell/hookwell/sqlite"
)

// deliveryID is the ID of every request below, for senders that put the ID in a header.
const deliveryID = "delivery-1"

// assertStoredCount sends each body twice, the second time as a retry that is signed
// a minute later, and checks the number of events that each store delivers.
func assertStoredCount(t *testing.T, schemeLabel string, expected int, bodies ...string) {
	t.Helper()
	for _, storeName := range []string{"sqlite", "postgres"} {
		t.Run(storeName, func(t *testing.T) {
			p := newProvider(t, schemeLabel)
			var deliveredCount atomic.Int64
			receiver := must(inbox.New(inbox.Config{
				Store: openStoreByName(t, storeName), Sources: []*hookwell.Source{p.source}, Logger: p.config.Logger,
				Destinations: []inbox.Destination{{
					Name: "counter", Source: p.source.Name(),
					Handler: func(context.Context, inbox.Event) error { deliveredCount.Add(1); return nil },
				}},
			}))
			for range 2 {
				for _, body := range bodies {
					response := httptest.NewRecorder()
					receiver.ServeHTTP(response, p.signEvent(hookwell.Event{ID: deliveryID, Body: []byte(body)}).toHTTPRequest())
					if response.Code/100 != 2 {
						t.Fatalf("status %d for %s, expected 2xx", response.Code, body)
					}
				}
				p.clock.Advance(time.Minute)
			}
			if err := receiver.Drain(t.Context()); err != nil {
				t.Fatal(err)
			}
			if actual := int(deliveredCount.Load()); actual != expected {
				t.Errorf("%d events were delivered, expected %d, for %q", actual, expected, bodies)
			}
		})
	}
}

func openStoreByName(t *testing.T, name string) inbox.Store {
	t.Helper()
	if name == "postgres" {
		store := must(postgres.Open(t.Context(), pgtest.URL(t)))
		t.Cleanup(func() { store.Close() })
		return store
	}
	store := must(sqlite.OpenMemory(t.Context()))
	t.Cleanup(func() { store.Close() })
	return store
}

// formatBodies returns format applied to each of values.
func formatBodies(format string, values ...any) (bodies []string) {
	for _, value := range values {
		bodies = append(bodies, fmt.Sprintf(format, value))
	}
	return bodies
}

// assertVersion010Key checks that a request with body is looked up under the key that
// version 0.1.0 stored: the hash of the source's name and parts. With dedupe_body,
// the parts are "body", the body's digest and the type.
func assertVersion010Key(t *testing.T, schemeLabel, body string, parts ...string) {
	t.Helper()
	p := newProvider(t, schemeLabel, func(c *hookwell.SourceConfig) { c.DedupeBody = true })
	var input []byte
	for _, part := range append([]string{p.source.Name()}, parts...) {
		input = append(binary.AppendUvarint(input, uint64(len(part))), part...)
	}
	expected := sha256.Sum256(input)
	if parts[0] == "id" {
		prefix := sha256.Sum256([]byte(parts[1]))
		copy(expected[:6], prefix[:])
	}
	event := must(p.signEvent(hookwell.Event{ID: deliveryID, Body: []byte(body)}).verifyWith(p.source))
	if !slices.ContainsFunc(p.source.Items(event)[0].Keys, func(key hookwell.Key) bool { return key.Sum == expected }) {
		t.Errorf("%s: no key is the hash of %q", schemeLabel, parts)
	}
}

func computeBodyDigest(body string) string {
	sum := sha256.Sum256([]byte(body))
	return string(sum[:])
}

// assertSHA1SignatureUpdated checks that signing replaces a stale X-Hub-Signature.
func assertSHA1SignatureUpdated(t *testing.T, schemeLabel string) {
	t.Helper()
	p := newProvider(t, schemeLabel, withSecrets(secret))
	request := p.signEvent(hookwell.Event{Header: http.Header{"X-Hub-Signature": {"sha1=00"}}, Body: []byte("{}")})
	expected := "sha1=" + hex.EncodeToString(computeMAC(sha1.New, secret, "{}"))
	if actual := request.header.Get("X-Hub-Signature"); actual != expected {
		t.Errorf("X-Hub-Signature = %q, expected %q", actual, expected)
	}
}
