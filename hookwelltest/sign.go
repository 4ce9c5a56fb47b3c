// Package hookwelltest helps test code that receives webhooks. It provides secrets,
// sources and signed requests for any scheme, a fake clock, and an in-memory inbox.
package hookwelltest

import (
	"bytes"
	"cmp"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
)

// Secret returns a random secret in the scheme's format. Where the sender signs
// with a private key it is such a key, with which a source both signs and verifies.
func Secret(t testing.TB, scheme string) string {
	t.Helper()
	secret, _, err := hookwell.GenerateSecret(hookwell.SourceConfig{Scheme: scheme})
	requireNoError(t, err)
	return secret
}

// NewSource returns a source, with defaults for unset fields of c: the name "test", a random
// secret, a logger that writes to the test's output, and example values for a
// required URL or option.
func NewSource(t testing.TB, c hookwell.SourceConfig) *hookwell.Source {
	t.Helper()
	c.Name = cmp.Or(c.Name, "test")
	c.URL = cmp.Or(c.URL, "https://hooks.example.com/webhooks/"+c.Name)
	if c.Logger == nil {
		c.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	if c.Secrets == nil {
		secret, _, err := hookwell.GenerateSecret(c)
		requireNoError(t, err)
		c.Secrets = []string{secret}
	}
	if c.Custom == nil {
		info, err := hookwell.LookupScheme(c.Scheme, c.Mode)
		requireNoError(t, err)
		options := map[string]string{}
		for _, o := range info.Options {
			if o.Required {
				options[o.Name] = o.Example
			}
		}
		maps.Copy(options, c.Options)
		c.Options = options
	}
	source, err := hookwell.NewSource(c)
	requireNoError(t, err)
	return source
}

// Request returns e as the source's sender would send it, addressed to target.
// That is a path, to give the request to a handler, or an absolute URL, to give it to
// a client. A scheme that signs the URL signs the source's public one.
//
// With a nil Body, the body is the scheme's example, with e.ID and e.Type in it.
// A body that is given is never searched or changed for them. The ID defaults to
// a random one, and the time to the source's current time.
func Request(t testing.TB, source *hookwell.Source, target string, e hookwell.Event) *http.Request {
	t.Helper()
	targetURL, err := url.Parse(cmp.Or(target, "/"))
	requireNoError(t, err)
	queries := []string{targetURL.RawQuery, e.Query}
	if e.Body == nil {
		sample := source.Sample(e.ID, e.Type)
		maps.Copy(sample.Header, e.Header)
		e.ID, e.Type, e.Body, e.Header = sample.ID, sample.Type, sample.Body, sample.Header
		queries = append(queries, sample.Query)
	}
	e.Query = strings.Join(slices.DeleteFunc(queries, func(q string) bool { return q == "" }), "&")
	r, err := source.Sign(e, "")
	requireNoError(t, err)
	targetURL.RawQuery = r.URL.RawQuery
	r.URL, r.Host = targetURL, cmp.Or(targetURL.Host, r.Host)
	return r.WithContext(t.Context())
}

// Headers returns the headers that sign e.Body, for a test that builds its own
// request. It fails the test if the scheme's signature is not in headers alone.
func Headers(t testing.TB, source *hookwell.Source, e hookwell.Event) http.Header {
	t.Helper()
	if e.Body == nil {
		e.Body = []byte{}
	}
	r := Request(t, source, "/", e)
	body, err := io.ReadAll(r.Body)
	requireNoError(t, err)
	if _, err := source.Verify(&http.Request{Method: r.Method, URL: &url.URL{RawQuery: e.Query}, Header: r.Header}, e.Body); err != nil &&
		(!bytes.Equal(body, e.Body) || r.URL.RawQuery != e.Query) {
		t.Fatalf("hookwelltest: scheme %s writes to the body or query when it signs: use Request", source.Scheme())
	}
	return r.Header
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("hookwelltest: %v", err)
	}
}
