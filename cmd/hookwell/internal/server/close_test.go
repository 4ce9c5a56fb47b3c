package server

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox"
)

func TestClosesUnusedHandlers(t *testing.T) {
	const source = "  pay: {scheme: standard, secrets: env:SECRET}\n"
	reloadWithout := func(t *testing.T, s *Server) {
		if err := s.applyConfig(newConfigLoader(t, source)); err != nil {
			t.Error(err)
		}
	}
	closeServer := func(_ *testing.T, s *Server) { _ = s.Close() }
	for name, c := range map[string]struct {
		reloadsFirst, isInFlight bool
		closeHandler             func(*testing.T, *Server)
	}{
		"reload":                {closeHandler: reloadWithout},
		"reload during attempt": {closeHandler: reloadWithout, isInFlight: true},
		"stop":                  {closeHandler: closeServer},
		"stop after reload":     {closeHandler: closeServer, reloadsFirst: true},
	} {
		t.Run(name, func(t *testing.T) {
			servers, closed := make(chan *Server, 1), make(chan struct{}, 1)
			app := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				if c.isInFlight {
					c.closeHandler(t, <-servers)
				}
			}))
			app.Config.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateClosed {
					closed <- struct{}{}
				}
			}
			app.Start()
			defer app.Close()
			text := source + "destinations:\n  app: {source: pay, url: '" + app.URL + "'}\n"
			s := openServer(t, text, Options{Role: RoleAll, Log: io.Discard})
			servers <- s
			if c.reloadsFirst {
				if err := s.applyConfig(newConfigLoader(t, text)); err != nil {
					t.Fatal(err)
				}
			}

			handler := s.activeRoutes.Load().setup.Destinations[0].Handler
			if err := handler(t.Context(), inbox.Event{IdempotencyKey: "key"}); err != nil {
				t.Fatalf("the attempt failed: %v", err)
			}
			if !c.isInFlight {
				c.closeHandler(t, s)
			}
			select {
			case <-closed:
			case <-time.After(20 * time.Second): // below the client's idle timeout
				t.Error("the handler's connection is still open")
			}
		})
	}
}
