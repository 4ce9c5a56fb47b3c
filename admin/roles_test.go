package admin_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/admin"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

// createToken returns the secret of a new token.
func (f *fixture) createToken(name string, role ops.Role) string {
	token := ops.Token{Name: name, Role: role}
	if role == ops.RoleConsumer {
		token.Destination, token.Source = "billing", "payments"
	}
	return inboxtest.Must(f.Ops.CreateToken(f.T.Context(), token))
}

func (f *fixture) sendWithToken(token, line string) httpResponse {
	f.T.Helper()
	return f.sendRequest(line, "Authorization", "Bearer "+token, "Content-Type", "application/json")
}

func (f *fixture) assertStatus(expected int, response httpResponse) {
	f.T.Helper()
	if response.StatusCode != expected {
		f.T.Errorf("%s %s: %d, expected %d: %s", response.Request.Method, response.Request.URL, response.StatusCode, expected, response.text)
	}
}

// listAudit returns the audit log, oldest first.
func (f *fixture) listAudit() (lines []string) {
	for _, r := range slices.Backward(fetchJSON[ops.AuditPage](f, "GET /api/audit").Records) {
		lines = append(lines, fmt.Sprint(r.Actor, " ", r.Address, " ", r.Action, " ", r.Target))
	}
	return lines
}

// contentMarker's length is a multiple of 3, so a body that starts with it has a predictable base64 prefix.
const contentMarker = "PrivateMarker00"

func containsMarker(text string) bool {
	return strings.Contains(text, contentMarker) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(contentMarker)))
}

// appendMarkedEvent stores a dead event with contentMarker in every field that a viewer must not see, and returns its inbox ID.
func (f *fixture) appendMarkedEvent() string {
	e := payload.Pack(hookwell.Event{
		Source: "payments", Method: http.MethodPost, Path: "/" + contentMarker, Query: "q=" + contentMarker,
		Header: http.Header{"X-Name": {contentMarker}}, Body: []byte(contentMarker),
	}, contentMarker)
	id := driver.EventIDAt(f.Clock.Now())
	inboxtest.Must(f.store.Restore(f.T.Context(), []driver.RestoredEvent{{EventDetail: driver.EventDetail{ID: id, Event: e, Deliveries: []driver.Delivery{{
		Destination: "billing", State: driver.Dead, RoutingError: contentMarker, Attempts: 1,
		History: []driver.Attempt{{Number: 1, At: f.Clock.Now(), Status: 500, Error: contentMarker, Output: contentMarker}},
	}}}}}))
	return id.String()
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	const readers, writers = "viewer operator admin", "operator admin"
	// A route that is missing here must be for admin alone.
	expectedRoles := map[string]string{
		"GET /metrics": "metrics admin",
		"GET /":        readers, "GET /api/openapi.json": readers, "GET /api/openapi.yaml": readers,
		"GET /api/status": readers, "GET /api/activity": readers, "GET /api/kinds": readers,
		"GET /api/count": readers, "GET /api/events": readers, "GET /api/events/{id}": readers,
		"GET /api/events/{id}/body": writers, "GET /api/events/{id}/request": writers,
		"POST /api/replay": writers, "POST /api/discard": writers,
		"POST /api/destinations/{name}/pause": writers, "POST /api/destinations/{name}/resume": writers,
	}
	runOnBothStores(t, func(f *fixture) {
		t, id := f.T, f.appendMarkedEvent()
		routes := []string{"GET /", "GET /metrics", "GET /api/openapi.json", "GET /api/openapi.yaml"}
		for path, methods := range fetchJSON[openAPIDocument](f, "GET /api/openapi.json").Paths {
			for method := range methods {
				routes = append(routes, strings.ToUpper(method)+" "+path)
			}
		}
		for route := range expectedRoles {
			if !slices.Contains(routes, route) {
				t.Errorf("the document lacks %s", route)
			}
		}
		for _, role := range ops.Roles() {
			token := f.createToken(string(role), role)
			credentials := [][]string{{"Authorization", "Bearer " + token}}
			if signIn := f.sendRequest("POST /signin token=" + token); strings.Contains(readers, string(role)) {
				credentials = append(credentials, []string{"Cookie", getSessionCookie(t, signIn)})
			} else if signIn.StatusCode != http.StatusForbidden || len(signIn.Cookies()) > 0 {
				t.Errorf("%s signs in: %d", role, signIn.StatusCode)
			}
			for _, route := range routes {
				allowed := role == ops.RoleAdmin || strings.Contains(expectedRoles[route], string(role))
				for _, credential := range credentials {
					response := f.sendRequest(strings.NewReplacer("{id}", id, "{name}", "billing").Replace(route), credential...)
					switch status := response.StatusCode; {
					case !allowed && status != http.StatusForbidden,
						allowed && (status == http.StatusForbidden || status == http.StatusUnauthorized || status >= 500),
						allowed && strings.HasPrefix(route, "GET ") && status != http.StatusOK:
						t.Errorf("%s as %s by %s: %d %s", route, role, credential[0], status, response.text)
					case !strings.Contains(writers, string(role)) && containsMarker(response.text):
						t.Errorf("%s shows content to %s: %s", route, role, response.text)
					}
				}
			}
		}
	})
}

func TestViewerGetsNoContent(t *testing.T) {
	f := newFixture(t)
	id, viewer, operator := f.appendMarkedEvent(), f.createToken("support", ops.RoleViewer), f.createToken("on-call", ops.RoleOperator)
	if text := f.sendWithToken(operator, "GET /api/events/"+id).text; strings.Count(text, contentMarker) != 7 {
		t.Errorf("an operator gets %s", text)
	}
	text := f.sendWithToken(viewer, "GET /api/events/"+id).text
	if containsMarker(text) || !strings.Contains(text, `"redacted":true`) || !strings.Contains(text, `"status":500,"error":"(hidden`) {
		t.Errorf("a viewer gets %s", text)
	}
	f.assertStatus(http.StatusOK, f.sendWithToken(operator, "GET /api/events?text=Private"))
	for _, line := range []string{"GET /api/events?text=Private", "GET /api/count?text=Private", "GET /api/events?te%78t=Private", "HEAD /api/events/" + id + "/body"} {
		f.assertStatus(http.StatusForbidden, f.sendWithToken(viewer, line))
	}
	if log := strings.Join(f.listAudit(), "\n"); strings.Contains(log, "support 127") {
		t.Errorf("a viewer has an audit record:\n%s", log)
	}
}

func TestBehindLoginTakesActorFromApplication(t *testing.T) {
	f := newFixture(t)
	id := f.appendMarkedEvent()
	identify := func(r *http.Request) ops.Actor {
		return ops.Actor{Name: r.Header.Get("User"), Role: ops.Role(r.Header.Get("Role"))}
	}
	for _, c := range []struct {
		identify         func(*http.Request) ops.Actor
		user, role, line string
		expected         int
	}{
		{identify, "user-1", "operator", "POST /api/destinations/billing/pause", http.StatusOK},
		{identify, "user-2", "viewer", "POST /api/destinations/billing/resume", http.StatusForbidden},
		{identify, "user-2", "viewer", "GET /api/events/" + id, http.StatusOK},
		{identify, "user-3", "", "GET /api/events/" + id, http.StatusForbidden},
		{identify, "user-3", "root", "GET /api/status", http.StatusForbidden},
		{identify, "", "admin", "GET /api/status", http.StatusForbidden},
		{nil, "", "", "POST /api/destinations/billing/resume", http.StatusOK},
		{nil, "", "", "GET /metrics", http.StatusNotFound},
		{nil, "", "admin", "GET /api/tokens", http.StatusForbidden},
	} {
		h := inboxtest.Must(admin.New(admin.Config{Ops: f.Ops, BehindLogin: true, Identify: c.identify, Metrics: http.NotFoundHandler(), Logger: f.Logs.Logger()}))
		method, path, _ := strings.Cut(c.line, " ")
		w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, nil)
		r.Header = http.Header{"User": {c.user}, "Role": {c.role}}
		if h.ServeHTTP(w, r); w.Code != c.expected || containsMarker(w.Body.String()) {
			t.Errorf("%s as %q with the role %q: %d %s", c.line, c.user, c.role, w.Code, w.Body)
		}
	}
	expected := []string{"user-1 192.0.2.1 pause destination=billing", "application 192.0.2.1 resume destination=billing"}
	if got := f.listAudit(); !slices.Equal(got, expected) {
		t.Errorf("the audit log is %q", got)
	}
}
