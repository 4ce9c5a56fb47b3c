package urlpath_test

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/go-hookwell/hookwell/internal/urlpath"
)

func newTable(t *testing.T, patterns ...string) *urlpath.Table[string] {
	table := &urlpath.Table[string]{}
	for _, text := range patterns {
		pattern, err := urlpath.Parse(text, false)
		if err != nil {
			t.Fatal(err)
		}
		table.Add(pattern, pattern.String())
	}
	return table
}

func TestLookup(t *testing.T) {
	table := newTable(t, "/bank/*", "/bank/eu/*", "/bank/status", "/pay/", "/café/*")
	const notFound = " "
	for target, expected := range map[string]string{
		"/pay":                   "/pay ",
		"//pay/":                 "/pay ",
		"/pay/x":                 notFound,
		"/bank":                  "/bank/* ",
		"/bank/":                 "/bank/* ",
		"/banker":                notFound,
		"/bank%2Fa":              notFound,
		"/bank/a/b?c=..":         "/bank/* /a/b",
		"//bank//a//b/":          "/bank/* /a//b/",
		"/b%61nk/a%2Fb%2e%20":    "/bank/* /a%2Fb%2e%20",
		"/bank/a%2Fb|é":          "/bank/* /a%2Fb%7C%C3%A9",
		"/bank/v1.2/.x/..y/...":  "/bank/* /v1.2/.x/..y/...",
		"/bank/eu/a":             "/bank/eu/* /a",
		"/bank/europe":           "/bank/* /europe",
		"/bank/status":           "/bank/status ",
		"/bank/status/1":         "/bank/* /status/1",
		"/caf%C3%A9/a":           "/café/* /a",
		"/bank/..":               notFound,
		"/bank/./a":              notFound,
		"/bank/../pay":           notFound,
		"/x/../bank/a":           notFound,
		"/bank/%2e%2E/a":         notFound,
		"/bank/.%2e":             notFound,
		"/bank/a%2F..%2Fb":       notFound,
		"/bank/a%5C..%5Cb":       notFound,
		"/bank/..;x/a":           notFound,
		"/bank/%252e%252e%252fa": notFound,
	} {
		u, err := url.ParseRequestURI(target)
		if err != nil {
			t.Fatal(err)
		}
		if pattern, suffix, ok := table.Lookup(u); pattern+" "+suffix != expected || ok != (expected != notFound) {
			t.Errorf("Lookup(%s) = %q, %q, %t; expected %q", target, pattern, suffix, ok, expected)
		}
	}
}

func TestSuffixNeverLeavesTheForwardPrefix(t *testing.T) {
	table := newTable(t, "/*")
	tokens := rapid.SampledFrom([]string{"/", ".", "..", "%2e", "%2E", "%2f", "%25", "2e", "a", "|"})
	rapid.Check(t, func(t *rapid.T) {
		u, err := url.ParseRequestURI("/" + strings.Join(rapid.SliceOfN(tokens, 0, 8).Draw(t, "tokens"), ""))
		if err != nil {
			t.Fatal(err)
		}
		_, suffix, _ := table.Lookup(u)
		for range 3 {
			if resolved := path.Clean("/hooks"+suffix) + "/"; !strings.HasPrefix(resolved, "/hooks/") {
				t.Fatalf("%s resolves to %s", u, resolved)
			}
			suffix, _ = url.PathUnescape(suffix) // An invalid escape leaves it empty.
		}
	})
}
