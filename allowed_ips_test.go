package hookwell_test

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"testing"
	"testing/iotest"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestAllowedIPs(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{
		Name: "pay", Scheme: "standard", AllowedIPs: []string{"192.0.2.0/24"}, TrustedProxies: []string{"127.0.0.1", "::1"}, Logger: slog.New(slog.DiscardHandler),
	})
	for name, handler := range map[string]http.Handler{
		"middleware": source.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})),
		"inbox":      inboxtest.New(t, inbox.Config{Sources: []*hookwell.Source{source}}).Handler(source),
	} {
		server := httptest.NewServer(handler)
		defer server.Close()
		send := func(forwardedFor string, isSigned bool) (status int, wire string) {
			request := inboxtest.Must(source.Sign(source.Sample("", ""), server.URL))
			if !isSigned {
				request.Header.Del("Webhook-Signature")
			}
			request.Header.Set("X-Forwarded-For", forwardedFor)
			response := inboxtest.Must(server.Client().Do(request)) //nolint:bodyclose // The linter cannot follow Must.
			defer response.Body.Close()
			response.Header.Del("Date")
			return response.StatusCode, string(inboxtest.Must(httputil.DumpResponse(response, true)))
		}
		if status, _ := send("198.51.100.1, 192.0.2.7", true); status/100 != 2 {
			t.Errorf("%s: an allowed client got %d", name, status)
		}
		_, usualResponse := send("192.0.2.7", false)
		status, response := send("192.0.2.7, 198.51.100.1", true)
		inboxtest.RequireEqual(t, name+": status", status, http.StatusUnauthorized)
		inboxtest.RequireEqual(t, name+": response", response, usualResponse)
	}
}

func TestAllowedIPsPrecedeBodyMethodAndHandshake(t *testing.T) {
	for _, name := range []string{"standard", "slack", "dropbox"} {
		source := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "pay", Scheme: name, AllowedIPs: []string{"198.51.100.1"}, Logger: slog.New(slog.DiscardHandler)})
		for _, method := range []string{http.MethodPost, http.MethodGet} {
			request := httptest.NewRequest(method, "/?challenge=x", io.NopCloser(iotest.ErrReader(errors.New("the body was read"))))
			request.Header.Set("X-Forwarded-For", "198.51.100.1")
			_, readErr := source.Read(httptest.NewRecorder(), request, nil)
			_, verifyErr := source.Verify(request, []byte("{}"))
			for _, err := range []error{readErr, verifyErr} {
				if refusal, ok := errors.AsType[*hookwell.Refusal](err); !ok || refusal.Reason != hookwell.ReasonIPNotAllowed {
					t.Errorf("%s %s: got %v, expected %s", name, method, err, hookwell.ReasonIPNotAllowed)
				}
			}
		}
	}
}
