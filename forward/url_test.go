package forward_test

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/forward"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/catalog"
	"github.com/go-hookwell/hookwell/internal/testutil/handlertest"
)

func TestSignedURLMatchesTheURLThatTheApplicationReconstructs(t *testing.T) {
	sources := map[string]hookwell.SourceConfig{
		"custom": {Custom: &hookwell.Scheme{Signature: "header.X-Signature", Content: "{url}\n{body}"}},
	}
	for _, d := range catalog.All() {
		if d.WithDefaults().NeedsURL {
			sources[d.Name+"/"+d.Mode] = hookwell.SourceConfig{Scheme: d.Name, Mode: d.Mode}
		}
	}
	for name, sourceConfig := range sources {
		for caseName, test := range map[string]struct {
			config forward.Config
			path   string
			// needsTrustProxy is true if the signed URL is not the one that is requested.
			needsTrustProxy bool
		}{
			"default":           {},
			"wildcard path":     {path: "/a%2Fb/c"},
			"Host":              {config: forward.Config{Header: http.Header{"Host": {"app.invalid"}}}},
			"X-Forwarded-Proto": {config: forward.Config{Header: http.Header{"X-Forwarded-Proto": {"https"}}}, needsTrustProxy: true},
			"X-Forwarded-Host":  {config: forward.Config{Header: http.Header{"X-Forwarded-Host": {"app.invalid"}}}, needsTrustProxy: true},
			"SignURL":           {config: forward.Config{SignURL: "https://app.invalid/in"}, path: "/a", needsTrustProxy: true},
		} {
			t.Run(name+"/"+caseName, func(t *testing.T) {
				sourceConfig.Secrets = []string{generateSecret(t, sourceConfig)}
				url, requests := startRecordingServer(t, 200)
				c := test.config
				c.URL, c.PublicURL, c.Source = url+"/in", "https://hooks.example.com/in", hookwelltest.NewSource(t, sourceConfig)
				event := c.Source.Sample("", "")
				event.Path = test.path
				if err := newHandler(t, c)(t.Context(), inbox.Event{Event: event}); err != nil {
					t.Fatal(err)
				}

				r := <-requests
				origins := []string{r.Header.Get("X-Forwarded-Proto") + "://" + cmp.Or(r.Header.Get("X-Forwarded-Host"), r.Host)}
				if !test.needsTrustProxy {
					origins = append(origins, "http://"+r.Host)
				}
				for _, origin := range origins {
					app := sourceConfig
					app.URL = origin + r.URL.EscapedPath()
					if _, err := hookwelltest.NewSource(t, app).Verify(r.Request, r.body); err != nil {
						t.Errorf("verify as %s: %v", app.URL, err)
					}
				}
			})
		}
	}
}

func TestEventPathIsAppendedToTheURL(t *testing.T) {
	for _, test := range []struct{ base, path, expectedURI string }{
		{"/in", "", "/in"},
		{"/in/", "", "/in/"},
		{"/in", "/", "/in/"},
		{"/in/", "/a/b/", "/in/a/b/"},
		{"/i%2Fn?x=1", "/a%2Fb/%C3%A9%20", "/i%2Fn/a%2Fb/%C3%A9%20?x=1"},
		{"/in", "/a//b/...", "/in/a//b/..."},
		{"/in", "/a?admin=1#b", "/in/a%3Fadmin=1%23b"},
		{"/in", "/a%0D%0AX:%20y", "/in/a%0D%0AX:%20y"},
		{"", "/@other.invalid", "/@other.invalid"},
		{"", "//other.invalid/a", "/other.invalid/a"},
		{"/", `/\other.invalid`, "/%5Cother.invalid"},
		{"", `/%2Fother.invalid/"`, "/other.invalid/%22"},
	} {
		url, requests := startRecordingServer(t, 200)
		if err := newHandler(t, forward.Config{URL: url + test.base, Source: newStripeSource(t)})(t.Context(), inbox.Event{Path: test.path}); err != nil {
			t.Fatal(err)
		}
		if r := <-requests; "http://"+r.Host != url || r.RequestURI != test.expectedURI {
			t.Errorf("%q + %q: requested %s%s, expected %s", test.base, test.path, r.Host, r.RequestURI, test.expectedURI)
		}
	}
}

func TestEventPathCannotLeaveTheURLPath(t *testing.T) {
	url := startServer(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("requested %s", r.RequestURI) })
	source := newStripeSource(t)
	send := newHandler(t, forward.Config{URL: url + "/in", Source: source})
	for path := range strings.FieldsSeq(`/.. /a/../../b /./a /%2e%2E/a /..%2Fa /..%5Ca /..\a /..;x/a /%252e%252e/a -admin @other.invalid /%zz`) {
		// The intake rejects these paths, but an import or a caller of the handler may supply one.
		fixture := handlertest.New(t, source, inbox.Config{Destinations: []inbox.Destination{{
			Name: "app", Handler: func(ctx context.Context, e inbox.Event) error {
				e.Path = path
				return send(ctx, e)
			},
		}}})
		fixture.Send(hookwell.Event{})
		if result := fixture.Result(); result.State != driver.Dead || !strings.Contains(result.Attempt.Error, "path cannot be appended") {
			t.Errorf("%s: state %d, %+v", path, result.State, result.Attempt)
		}
	}
}

func TestPlaceholdersAreRejected(t *testing.T) {
	source := newStripeSource(t)
	const base = "http://127.0.0.1/marker"
	assertRejected := func(input string, c forward.Config, expected bool) {
		t.Helper()
		c.Source = source
		_, err := forward.New(c)
		if (err != nil) != expected {
			t.Errorf("%s: error %v, expected an error: %v", input, err, expected)
		} else if err != nil && (!strings.Contains(err.Error(), "env:NAME") || strings.Contains(err.Error(), "marker")) {
			t.Errorf("%s: the error must name the fix and not quote the value: %v", input, err)
		}
	}
	for url, expected := range map[string]bool{
		base + "/{body.x}": true, base + "?id={event.id}": true, base + "/{{ .ID }}": true, base + "/{tenant}": true,
		base + "/${TOKEN}": true, base + "?key=$TOKEN": true, base + "/env:TOKEN": true, "http://${HOST}/marker": true,
		base + "/%7Bbody.x%7D": false, base + "/$batch?$top=1": false, base + `?filter={"a":1}`: false,
	} {
		assertRejected(url, forward.Config{URL: url}, expected)
		assertRejected(url, forward.Config{URL: base, SignURL: url}, expected)
	}
	for value, expected := range map[string]bool{
		"marker ${TOKEN}": true, "${TOKEN:-marker}": true, "marker $TOKEN": true, "$TOKEN": true, "marker $(cat token)": true,
		"marker env:TOKEN": true, "{body.marker}": true, `{headers["marker"]}`: true, "{{ marker }}": true,
		`{"a":{"b":1}}`: false, "{A1B2C3D4-0000}": false, "$2b$10$abc": false, "pa$$WORD": false,
	} {
		assertRejected(value, forward.Config{URL: base, Header: http.Header{"X-Key": {value}}}, expected)
	}
}
