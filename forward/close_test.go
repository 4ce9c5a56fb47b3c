package forward_test

import (
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/forward"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
)

func TestCloseReleasesConnections(t *testing.T) {
	for protocol, enableHTTP2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(protocol, func(t *testing.T) {
			closers, closed := make(chan io.Closer, 1), make(chan struct{}, 3)
			app := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				select {
				case closer := <-closers:
					_ = closer.Close()
				default:
				}
			}))
			app.Config.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateClosed {
					closed <- struct{}{}
				}
			}
			app.EnableHTTP2 = enableHTTP2
			app.StartTLS()
			defer app.Close()
			config := forward.Config{URL: app.URL, Secret: hookwelltest.Secret(t, "standard"), RootCAs: x509.NewCertPool()}
			config.RootCAs.AddCert(app.Certificate())

			for _, closeTime := range []string{"before", "during", "after"} {
				send, closer, err := forward.Open(config)
				if err != nil {
					t.Fatal(err)
				}
				switch closeTime {
				case "before":
					_ = closer.Close()
				case "during":
					closers <- closer
				}
				if err := send(t.Context(), inbox.Event{IdempotencyKey: closeTime}); err != nil {
					t.Fatal(err)
				}
				if closeTime == "after" {
					_ = closer.Close()
				}
				select {
				case <-closed:
				case <-time.After(30 * time.Second):
					t.Fatalf("Close %s an attempt left its connection open", closeTime)
				}
			}
		})
	}
}
