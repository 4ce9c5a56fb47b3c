package server

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
)

// newConfigLoader returns a function that writes and loads a file with these entries under sources.
func newConfigLoader(t *testing.T, sources string) func() (*config.Config, error) {
	return func() (*config.Config, error) {
		file := filepath.Join(t.TempDir(), "hookwell.yaml")
		if err := os.WriteFile(file, []byte("listen: 127.0.0.1:0\nsources:\n"+sources), 0o600); err != nil {
			return nil, err
		}
		return config.Load(file)
	}
}

// openServer opens a server with these entries under sources, which may use env:SECRET.
func openServer(t *testing.T, sources string, options Options) *Server {
	t.Helper()
	t.Setenv("SECRET", hookwelltest.Secret(t, "standard"))
	cfg, err := newConfigLoader(t, sources)()
	if err != nil {
		t.Fatal(err)
	}
	s, err := New(cfg, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	if err := s.Open(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestWildcardPathsAndMethods(t *testing.T) {
	var received []string
	observer := inbox.Observer{Request: func(*http.Request, string) (string, func(inbox.Receipt)) {
		return "", func(receipt inbox.Receipt) {
			for _, e := range receipt.Events {
				received = append(received, e.Source+" "+e.Method+" "+e.Path)
			}
		}
	}}
	s := openServer(t, `
  bank: {scheme: standard, secrets: env:SECRET, path: /bank/*, methods: [POST, PUT]}
  fixed: {scheme: standard, secrets: env:SECRET, path: /bank/fixed}
  root: {scheme: standard, secrets: env:SECRET, path: /*}
`, Options{Role: RoleAll, Log: io.Discard, Observers: []inbox.Observer{observer}})
	for _, c := range []struct {
		method, target string
		status         int
	}{
		{"PUT", "/bank/a%2Fb/c", 204}, {"POST", "/bank", 204}, {"POST", "/bank/fixed/", 204}, {"POST", "/other//x", 204},
		{"PUT", "/bank/fixed", 405}, {"POST", "/bank/../healthz", 404}, {"POST", "/bank/%2E/fixed", 404}, {"GET", "/healthz", 200},
	} {
		request, w := hookwelltest.Request(t, s.Setup().Sources[0], c.target, hookwell.Event{}), httptest.NewRecorder()
		request.Method = c.method
		if s.servePublic(w, request); w.Code != c.status {
			t.Errorf("%s %s: status %d, expected %d", c.method, c.target, w.Code, c.status)
		}
	}
	if expected := []string{"bank PUT /a%2Fb/c", "bank POST ", "fixed POST ", "root POST /other//x"}; !slices.Equal(received, expected) {
		t.Errorf("received %q, expected %q", received, expected)
	}
}

func TestHeaderLineLimit(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config = newHTTPServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), 0, slog.New(slog.DiscardHandler))
	server.Listener = &limitedListener{Listener: server.Listener, limiter: newConnectionLimiter(slog.New(slog.DiscardHandler))}
	server.Start()
	defer server.Close()
	const clientLineCount = 3 // Host, User-Agent and Accept-Encoding
	for lineCount, expected := range map[int]int{500: http.StatusOK, 501: http.StatusRequestHeaderFieldsTooLarge} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		request.Header["X-Line"] = slices.Repeat([]string{"a"}, lineCount-clientLineCount)
		response, err := server.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != expected {
			t.Errorf("%d header lines: status %d, expected %d", lineCount, response.StatusCode, expected)
		}
	}
}
