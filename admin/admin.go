// Package admin is the operator's dashboard and JSON API, as one http.Handler.
//
// It uses only relative URLs, so [http.StripPrefix] mounts it anywhere. It
// authenticates with tokens, or leaves that to the application's own login. Either
// way, each request has an [ops.Role].
package admin

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/klauspost/compress/gzhttp"

	"github.com/go-hookwell/hookwell/admin/internal/api"
	"github.com/go-hookwell/hookwell/internal/lograte"
	"github.com/go-hookwell/hookwell/ops"
)

// MinToken is the minimum length of [Config.Token].
const MinToken = 16

// Config describes a dashboard. It needs Ops, and either Token or BehindLogin.
type Config struct {
	Ops *ops.Ops
	// Token has the role admin, as a Bearer token or in the sign-in form. The tokens of
	// [ops.Ops.CreateToken] are accepted beside it. Changing it signs every browser out.
	Token string
	// BehindLogin declares that the application authenticates each request.
	// Without Identify, any client that reaches the handler has the roles operator and metrics.
	BehindLogin bool
	// Identify, with BehindLogin, returns the name and role of a request's user. A request gets
	// 403 if either is empty. The actor's Address defaults to the host of the request's RemoteAddr.
	Identify func(*http.Request) ops.Actor
	// Metrics, if set, is served at /metrics with the same authentication.
	Metrics http.Handler
	// Logger gets a line for each change that an operator makes. It defaults to [slog.Default].
	Logger *slog.Logger
}

// Handler serves the dashboard at / and the API under /api/.
type Handler struct {
	ops           *ops.Ops
	token         string
	log           *slog.Logger
	storeErrorLog lograte.Limiter
	// routes are those that require a role. See serveAs.
	routes  *http.ServeMux
	handler http.Handler
}

//go:embed web
var web embed.FS

var pages = template.Must(template.ParseFS(web, "web/pages.html"))

// New returns the handler, or an error unless exactly one of Token and BehindLogin is set.
func New(c Config) (*Handler, error) {
	h := &Handler{ops: c.Ops, token: strings.TrimSpace(c.Token), log: cmp.Or(c.Logger, slog.Default()), routes: http.NewServeMux()}
	switch {
	case c.Ops == nil:
		return nil, errors.New("admin: Config.Ops is nil: create one with ops.New")
	case c.BehindLogin && c.Token != "":
		return nil, errors.New("admin: set either Token or BehindLogin, not both")
	case !c.BehindLogin && c.Identify != nil:
		return nil, errors.New("admin: Config.Identify requires BehindLogin")
	case !c.BehindLogin && len(h.token) < MinToken:
		return nil, fmt.Errorf("admin: Config.Token must have at least %d characters, unless the application authenticates each request and BehindLogin is set", MinToken)
	}

	api.RegisterRoutes(h.routes, c.Ops, h.log, !c.BehindLogin)
	h.routes.HandleFunc(dashboardPattern, func(w http.ResponseWriter, r *http.Request) {
		writePage(w, http.StatusOK, "dashboard", map[string]any{"Role": ops.ActorFromContext(r.Context()).Role, "CanSignOut": h.token != ""})
	})
	if c.Metrics != nil {
		h.routes.Handle(metricsPattern, c.Metrics)
	}

	all := http.NewServeMux()
	// The assets contain no event data, and the sign-in page needs them.
	all.HandleFunc("GET /assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, web, "web/assets/"+path.Base(r.PathValue("name")))
	})
	if c.BehindLogin {
		all.Handle("/", h.newBehindLoginHandler(c.Identify))
	} else {
		h.registerAuthRoutes(all)
	}
	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		api.WriteProblem(w, http.StatusForbidden, "cross-origin write rejected; behind a proxy, forward the Host header")
	}))
	h.handler = compressStatus(sameOrigin.Handler(all))
	return h, nil
}

// compressStatus compresses the one response that grows with the configuration. Others can
// contain a secret beside a sender's text, which their compressed size would leak.
func compressStatus(next http.Handler) http.HandlerFunc {
	compressed := gzhttp.GzipHandler(next)
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/status" {
			compressed.ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// contentSecurityPolicy allows only same-origin resources. Trusted Types makes any use of innerHTML an error.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")

	if !strings.HasPrefix(r.URL.Path, "/") {
		// Either the prefix was stripped with its last slash, or the URL lacks the
		// slash that relative links need.
		if requestURL, err := url.ParseRequestURI(r.RequestURI); err == nil && r.URL.Path == "" && !strings.HasSuffix(requestURL.Path, "/") {
			writeRedirect(w, "./"+path.Base(requestURL.EscapedPath())+"/")
			return
		}
		r = r.Clone(r.Context())
		if r.URL.Path = "/" + r.URL.Path; r.URL.RawPath != "" {
			r.URL.RawPath = "/" + r.URL.RawPath
		}
	}
	h.handler.ServeHTTP(w, r)
}

func writePage(w http.ResponseWriter, statusCode int, name string, data any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(statusCode)
	_ = pages.ExecuteTemplate(w, name, data) // It fails only if the client disconnected.
}

// writeRedirect keeps the location relative. [http.Redirect] would resolve it without the prefix.
func writeRedirect(w http.ResponseWriter, to string) {
	w.Header().Set("Location", to)
	w.WriteHeader(http.StatusSeeOther)
}
