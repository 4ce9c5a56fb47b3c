package admin

import (
	"fmt"
	"net"
	"net/http"
	"slices"

	"github.com/go-hookwell/hookwell/admin/internal/api"
	"github.com/go-hookwell/hookwell/ops"
)

var (
	viewerRoles   = []ops.Role{ops.RoleViewer, ops.RoleOperator}
	operatorRoles = []ops.Role{ops.RoleOperator}
)

const (
	dashboardPattern = "GET /{$}"
	metricsPattern   = "GET /metrics"
)

// rolesByPattern lists the roles, besides admin, that may use each route. A route that is
// not listed is for admin alone. On a viewer's routes, package ops withholds senders' content.
var rolesByPattern = map[string][]ops.Role{
	metricsPattern: {ops.RoleMetrics},

	dashboardPattern:            viewerRoles,
	"GET /api/openapi.json":     viewerRoles,
	"GET /api/openapi.yaml":     viewerRoles,
	"GET /api/openapi-3.0.json": viewerRoles,
	"GET /api/openapi-3.0.yaml": viewerRoles,
	"GET /api/status":           viewerRoles,
	"GET /api/activity":         viewerRoles,
	"GET /api/kinds":            viewerRoles,
	"GET /api/count":            viewerRoles,
	"GET /api/events":           viewerRoles,
	"GET /api/events/{id}":      viewerRoles,

	"GET /api/events/{id}/body":            operatorRoles,
	"GET /api/events/{id}/request":         operatorRoles,
	"POST /api/replay":                     operatorRoles,
	"POST /api/discard":                    operatorRoles,
	"POST /api/destinations/{name}/pause":  operatorRoles,
	"POST /api/destinations/{name}/resume": operatorRoles,
}

func isAllowed(role ops.Role, pattern string) bool {
	return role == ops.RoleAdmin || slices.Contains(rolesByPattern[pattern], role)
}

// serveAs is the only path to h.routes. It serves r if the actor's role allows its route.
func (h *Handler) serveAs(actor ops.Actor, w http.ResponseWriter, r *http.Request) {
	// Without a pattern, the mux responds with 404 or 405.
	if _, pattern := h.routes.Handler(r); pattern != "" && !isAllowed(actor.Role, pattern) {
		api.WriteProblem(w, http.StatusForbidden, fmt.Sprintf("the role %q may not use this route: it requires one of %v",
			actor.Role, slices.Concat(rolesByPattern[pattern], []ops.Role{ops.RoleAdmin})))
		return
	}
	if actor.Address == "" {
		actor.Address = r.RemoteAddr
		if host, _, err := net.SplitHostPort(r.RemoteAddr); err == nil {
			actor.Address = host
		}
	}
	h.routes.ServeHTTP(w, r.WithContext(ops.ContextWithActor(r.Context(), actor)))
}

// newBehindLoginHandler serves requests that the application has authenticated. identify may be nil.
func (h *Handler) newBehindLoginHandler(identify func(*http.Request) ops.Actor) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		actor := ops.Actor{Name: ops.ActorApplication, Role: ops.RoleOperator}
		if identify != nil {
			actor = identify(r)
		} else if _, pattern := h.routes.Handler(r); pattern == metricsPattern {
			actor.Role = ops.RoleMetrics
		}
		if actor.Name == "" {
			api.WriteProblem(w, http.StatusForbidden, "the application gave this request no actor: admin.Config.Identify must return a Name and a Role")
			return
		}
		h.serveAs(actor, w, r)
	}
}
