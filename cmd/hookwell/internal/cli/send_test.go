package cli_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestSendPostsSignedRequest(t *testing.T) {
	enterTempDir(t, "body.json", "{ \"id\": \"from_file\" }\r\n")
	secret := hookwelltest.Secret(t, "stripe")
	t.Setenv("SECRET", secret)
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe", Secrets: []string{secret}})
	got := make(chan hookwell.Event, 1)
	app := httptest.NewServer(source.Handler(func(_ http.ResponseWriter, _ *http.Request, e hookwell.Event) { got <- e }))
	defer app.Close()

	for id, flags := range map[string][]string{
		"sampled":    {"--id", "sampled", "--type", "charge.refunded"},
		"from_file":  {"--body", "body.json"},
		"from_stdin": {"--body", "-"},
		"from_flag":  {"--data", `{"id":"from_flag"}`},
	} {
		args := append([]string{"send", app.URL + "/in?a=1", "--scheme", "stripe", "--secret", "env:SECRET", "-H", "X-Extra: yes"}, flags...)
		if runCLI(t, `{"id":"from_stdin"}`, args...).expectOutput(t, 0, "(id "+id+")", "200 OK"); t.Failed() {
			return
		}
		if e := <-got; e.ID != id || e.Query != "a=1" || e.Header.Get("X-Extra") != "yes" {
			t.Errorf("the receiver got %+v", e)
		}
	}
}

func TestSendExplainsErrorResponses(t *testing.T) {
	t.Setenv("SECRET", hookwelltest.Secret(t, "standard"))
	mux := http.NewServeMux()
	mux.Handle("/moved", http.RedirectHandler("/login", http.StatusFound))
	mux.HandleFunc("/login", func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	mux.HandleFunc("/csrf", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, "no token\x1b[2J")
	})
	mux.Handle("/other", hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard"}).Middleware(http.NotFoundHandler()))
	app := httptest.NewServer(mux)
	defer app.Close()
	expectFailure := func(path, expected string) {
		o := runCLI(t, "", "send", "--scheme", "standard", "--secret", "env:SECRET", "--url", app.URL+path+"?key=MARKER").expectOutput(t, 1, expected)
		if strings.Contains(o.stderr, "MARKER") || strings.Contains(o.stderr, "\x1b") {
			t.Errorf("unsafe output: %q", o.stderr)
		}
	}
	expectFailure("/moved", "a redirect to "+app.URL+"/login")
	expectFailure("/csrf", "not from Hookwell")
	expectFailure("/other", "same scheme and secret")
	expectFailure("/absent", "Nothing is served")
}
