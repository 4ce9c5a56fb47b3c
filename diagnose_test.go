package hookwell_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/internal/testutil/logtest"
)

func TestHintNamesTheCause(t *testing.T) {
	type config = hookwell.SourceConfig
	const compact, pretty = `{"a":[1,"<, >"]}`, "{\n  \"a\": [\n    1,\n    \"<, >\"\n  ]\n}"
	secret, clock := hookwelltest.Secret(t, "standard"), hookwelltest.NewClock()
	decoded := string(must(base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))))
	newSource := func(scheme, secret string) *hookwell.Source {
		return hookwelltest.NewSource(t, config{Scheme: scheme, Secrets: []string{secret}, Clock: clock})
	}
	github, stripe, standard := newSource("github", secret), newSource("stripe", secret), newSource("standard", secret)
	newGitHubRequest := func(key, signed, sent string) *http.Request {
		return newPostRequest(sent, "X-Hub-Signature-256", "sha256="+computeHMACHex(key, signed))
	}
	signWithConfig := func(c config, e hookwell.Event) *http.Request {
		c.Secrets = []string{secret}
		return hookwelltest.Request(t, hookwelltest.NewSource(t, c), "/", e)
	}
	newURLConfig := func(url string) config {
		return config{URL: url, Secrets: []string{secret}, Custom: &hookwell.Scheme{Signature: "header.X-Signature", Content: "{url}{body}"}}
	}
	undecoded := &hookwell.Scheme{
		Signature: "header.Webhook-Signature", Format: "v1,{sig}", Encoding: "base64",
		Content: "{id}.{ts}.{body}", Time: "header.Webhook-Timestamp", ID: "header.Webhook-Id",
	}
	peerSecret := rand.Text()
	peer := hookwelltest.NewSource(t, config{Name: "connect", Scheme: "stripe", Secrets: []string{peerSecret}})

	for i, c := range []struct {
		source   *hookwell.Source
		request  *http.Request
		expected string
	}{
		{github, newGitHubRequest(secret, compact, pretty), "reformatted"},
		{github, newGitHubRequest(secret, pretty, compact), "reformatted"},
		{github, newGitHubRequest(secret, `{"a": [1, "<, >"]}`, compact), "reformatted"},
		{github, newGitHubRequest(secret, compact, `{"a":[1,"\u003c, \u003e"]}`), "reformatted"},
		{github, newGitHubRequest(secret, pretty, strings.ReplaceAll(pretty, "\n", "\r\n")), "from LF to CRLF"},
		{github, newGitHubRequest(secret, "a\r\nb", "a\nb"), "from CRLF to LF"},
		{github, newGitHubRequest(secret, compact, compact+"\n"), "newline was added"},
		{github, newGitHubRequest(secret, compact+"\n", compact), "lost its last newline"},
		{github, newGitHubRequest(secret, compact, "\uFEFF"+compact), "byte order mark"},
		{github, newGitHubRequest(decoded, compact, compact), "decodes the secret from base64"},
		{github, newGitHubRequest(secret+"\n", compact, compact), "ends in a newline"},
		{github, newGitHubRequest(peerSecret, compact, compact), `another source, "connect"`},
		{github, newGitHubRequest(rand.Text(), compact, compact), "Most likely the secret"},
		{github, newPostRequest(compact, "X-Hub-Signature-256", computeHMACHex(secret, compact)), "written as {sig}"},
		{github, newPostRequest(compact), "Set a secret at the sender"},
		{newSource("github", `"`+secret+`"`), newGitHubRequest(secret, compact, compact), "quotes"},
		{newSource("stripe", "sk_"+rand.Text()), signWithConfig(config{Scheme: "stripe"}, hookwell.Event{}), "API key"},
		{newSource("stripe", "v1,"+secret), signWithConfig(config{Scheme: "stripe"}, hookwell.Event{}), "version before it"},
		{newSource("stripe", secret[6:]), signWithConfig(config{Scheme: "stripe"}, hookwell.Event{}), "lacks its prefix"},
		{standard, signWithConfig(config{Custom: undecoded}, hookwell.Event{}), "whole text as the key"},
		{stripe, hookwelltest.Request(t, peer, "/", hookwell.Event{}), `another source, "connect"`},
		{stripe, newGitHubRequest(secret, compact, compact), "scheme to github"},
		{stripe, newGitHubRequest(rand.Text(), compact, compact), "another scheme: github"},
		{stripe, signWithConfig(config{Scheme: "stripe", Header: "X-Acme-Signature"}, hookwell.Event{}), "header of another name"},
		{stripe, signWithConfig(config{Scheme: "stripe"}, hookwell.Event{Time: clock.Now().Add(-time.Hour)}), "1h0m0s before"},
		{stripe, signWithConfig(config{Scheme: "stripe"}, hookwell.Event{Time: clock.Now().Add(7 * time.Minute)}), "7m0s after"},
		{hookwelltest.NewSource(t, newURLConfig("http://example.com:8080/in")), signWithConfig(newURLConfig("https://example.com/in/"), hookwell.Event{}), "https, and it has no port, and it ends in a slash"},
		{hookwelltest.NewSource(t, newURLConfig("https://example.com/in")), signWithConfig(newURLConfig("https://other.example.com/in"), hookwell.Event{}), "public URL"},
	} {
		hint := c.source.Diagnose(c.request, peekBody(c.request), peer)
		if !strings.Contains(hint, c.expected) || strings.Contains(hint, secret[6:]) || strings.Contains(hint, peerSecret) {
			t.Errorf("case %d: got %q, expected %q", i, hint, c.expected)
		}
	}
	if hint := github.Diagnose(newGitHubRequest(secret, compact, compact), []byte(compact)); hint != "" {
		t.Errorf("a valid request got %q", hint)
	}
}

func TestExplainLogsMatchingPeer(t *testing.T) {
	var log logtest.Buffer
	peer := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "staging", Scheme: "stripe"})
	for _, explain := range []bool{false, true} {
		source := hookwelltest.NewSource(t, hookwell.SourceConfig{
			Scheme: "stripe", Logger: log.Logger(), Explain: explain, Peers: func() []*hookwell.Source { return []*hookwell.Source{peer} },
		})
		w := assertRejected(t, source, hookwelltest.Request(t, peer, "/", hookwell.Event{}), hookwell.ReasonSignatureMismatch)
		if w.Body.String() != unauthorizedBody || strings.Contains(log.String(), "staging") != explain {
			t.Errorf("explain %v: response %s, logged %s", explain, w.Body, log.String())
		}
	}
}

// Indentation costs size times depth, and an unauthenticated client controls both.
func TestDiagnosisOfDeepNestingIsBounded(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github"})
	body := fmt.Sprintf("%s%s0%s", strings.Repeat("[", 9000), strings.Repeat("0,", 100_000), strings.Repeat("]", 9000))
	r := newPostRequest(body, "X-Hub-Signature-256", "sha256="+computeHMACHex("other", body))
	if used := measureAllocatedBytes(func() { source.Diagnose(r, []byte(body)) }); used > 100<<20 {
		t.Errorf("allocated %d MiB", used>>20)
	}
}

func TestHintsDoNotRepeatAnArticle(t *testing.T) {
	for _, info := range hookwell.Schemes() {
		source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: info.Name})
		for _, body := range []string{"", "{}"} {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body))
			if hint := source.Diagnose(request, []byte(body)); strings.Contains(hint, "The the ") || strings.Contains(hint, "The a ") {
				t.Errorf("%s: %s", info.Name, hint)
			}
		}
	}
}
