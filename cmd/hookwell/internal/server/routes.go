package server

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/go-hookwell/hookwell/admin"
	"github.com/go-hookwell/hookwell/alert"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/clientip"
	"github.com/go-hookwell/hookwell/internal/urlpath"
	"github.com/go-hookwell/hookwell/ops"
)

// routes is the state that a reload replaces atomically.
type routes struct {
	setup     *setup.Setup
	endpoints map[urlpath.Pattern]*inbox.Endpoint
	// public is the handlers of the public listener. It is filled in by activateRoutes.
	public urlpath.Table[http.Handler]
	admin  *admin.Handler
	alerts *alert.Monitor
	names  ops.Routes
}

func (s *Server) newRoutes(built *setup.Setup) (*routes, error) {
	r := &routes{setup: built, endpoints: map[urlpath.Pattern]*inbox.Endpoint{}}
	if s.options.Role != RoleWork {
		for pattern, source := range built.Paths {
			endpoint, err := s.inbox.Endpoint(source, pattern.String())
			if err != nil {
				return nil, err
			}
			r.endpoints[pattern] = endpoint
		}
	}
	r.names = setup.ListRoutes(built.Config)
	for _, source := range built.Sources {
		r.names.Sources[source.Name()] = source.SecretIDs()
	}
	var err error
	if built.Alerts != nil {
		built.Alerts.Ops = s.ops
		if r.alerts, err = alert.New(*built.Alerts); err != nil {
			return nil, err
		}
	}
	if built.Config.Admin != nil {
		r.admin, err = admin.New(admin.Config{Ops: s.ops, Token: built.AdminToken, Metrics: s.metrics, Logger: s.log})
	}
	return r, err
}

// activateRoutes serves r, whose sources the inbox must already have. The handlers are
// snapshots, so a request takes its path, secrets and routing from one configuration.
func (s *Server) activateRoutes(r *routes) {
	for pattern, endpoint := range r.endpoints {
		r.public.Add(pattern, endpoint.Snapshot())
	}
	r.public.Add(urlpath.Pattern{Prefix: "/healthz"}, newProbeHandler(func(context.Context) error { return nil }))
	r.public.Add(urlpath.Pattern{Prefix: "/readyz"}, newProbeHandler(s.inbox.Ready))
	s.activeRoutes.Store(r)
}

func (s *Server) servePublic(w http.ResponseWriter, r *http.Request) {
	if handler, _, ok := s.activeRoutes.Load().public.Lookup(r.URL); ok {
		handler.ServeHTTP(w, r)
	} else {
		writeJSON(w, http.StatusNotFound, `{"error":"unknown_source"}`)
	}
}

func (s *Server) serveAdmin(w http.ResponseWriter, r *http.Request) {
	if active := s.activeRoutes.Load(); active.admin != nil {
		active.admin.ServeHTTP(w, clientip.WithClientAddress(r, active.setup.TrustedProxies))
	} else { // A reload removed the admin section.
		http.NotFound(w, r)
	}
}

// probeTimeout is below the five seconds or more that load balancers allow for a health check.
const probeTimeout = 3 * time.Second

// newProbeHandler returns the handler of a health check. It is unauthenticated, so it omits the error.
func newProbeHandler(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			writeJSON(w, http.StatusMethodNotAllowed, `{"error":"method_not_allowed"}`)
		case check(ctx) != nil:
			writeJSON(w, http.StatusServiceUnavailable, `{"error":"store_unavailable"}`)
		default:
			writeJSON(w, http.StatusOK, `{"status":"ok"}`)
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // The client has disconnected if this fails.
}
