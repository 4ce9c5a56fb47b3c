package admin_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/admin"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

type openAPIDocument struct {
	Paths map[string]map[string]any
}

func TestNewRequiresAuthentication(t *testing.T) {
	o := newFixture(t).Ops
	for name, c := range map[string]admin.Config{
		"no authentication":     {Ops: o},
		"short token":           {Ops: o, Token: "short"},
		"blank token":           {Ops: o, Token: strings.Repeat(" ", 40)},
		"both":                  {Ops: o, Token: strings.Repeat("x", 40), BehindLogin: true},
		"identify with a token": {Ops: o, Token: strings.Repeat("x", 40), Identify: func(*http.Request) ops.Actor { return ops.Actor{} }},
		"no ops":                {BehindLogin: true},
	} {
		if _, err := admin.New(c); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestEveryRouteRequiresToken(t *testing.T) {
	f := newFixture(t)
	f.receiveAndDrain(hookwell.Event{ID: "evt_1"})
	routes := []string{"GET /", "GET /metrics", "GET /api/openapi.json"}
	for path, methods := range fetchJSON[openAPIDocument](f, "GET /api/openapi.json").Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+strings.NewReplacer("{id}", "evt_1", "{name}", "billing").Replace(path))
		}
	}
	if len(routes) < 10 {
		t.Fatalf("the document lists only %v", routes)
	}
	for _, route := range routes {
		for _, credential := range []string{"", "Bearer", "Bearer " + f.token[1:], "Bearer " + f.token + "x", "Basic " + f.token, f.token} {
			if response := f.sendRequest(route, "Authorization", credential); response.StatusCode != http.StatusUnauthorized || strings.Contains(response.text, "evt_1") {
				t.Errorf("%s with %q: %d", route, credential, response.StatusCode)
			}
		}
		response := f.sendAuthenticated(route)
		if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden || response.StatusCode >= 500 {
			t.Errorf("%s with the token: %d %s", route, response.StatusCode, response.text)
		}
		if csp := response.Header.Get("Content-Security-Policy"); !strings.Contains(csp, "default-src 'none'") || strings.Contains(csp, "unsafe") ||
			response.Header.Get("X-Content-Type-Options") != "nosniff" || response.Header.Get("Cache-Control") != "no-store" {
			t.Errorf("%s has the headers %v", route, response.Header)
		}
	}
}

// getSessionCookie returns the cookie that a request sets, as a browser would send it.
func getSessionCookie(t testing.TB, response httpResponse) string {
	t.Helper()
	if len(response.Cookies()) != 1 || response.StatusCode != http.StatusSeeOther || response.Header.Get("Location") != "./" {
		t.Fatalf("signing in returned %d %v", response.StatusCode, response.Header)
	}
	c := response.Cookies()[0]
	if !c.HttpOnly || c.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %s", c)
	}
	return c.Name + "=" + c.Value
}

func TestSessionOmitsAdminTokenAndExpires(t *testing.T) {
	f := newFixture(t)
	link := "GET " + f.admin.SignInLink("")
	cookies := []string{getSessionCookie(t, f.sendRequest("POST /signin token="+f.token)), getSessionCookie(t, f.sendRequest(link))}
	getStatusCode := func(on *fixture, cookie string) int {
		return on.sendRequest("GET /api/events", "Cookie", cookie).StatusCode
	}
	other := newFixture(t)
	for _, cookie := range cookies {
		if getStatusCode(f, cookie) != http.StatusOK || strings.Contains(cookie+link, f.token) {
			t.Errorf("%s gets %d", cookie, getStatusCode(f, cookie))
		}
		if getStatusCode(other, cookie) != http.StatusUnauthorized || getStatusCode(f, strings.Replace(cookie, "=", "=1", 1)) != http.StatusUnauthorized {
			t.Errorf("%s works under another token, or with another ID", cookie)
		}
	}
	unusedLink := "GET " + f.admin.SignInLink("")
	f.Clock.Advance(12*time.Hour + time.Second)
	if getStatusCode(f, cookies[0]) != http.StatusUnauthorized {
		t.Error("the session did not expire")
	}
	for _, line := range []string{unusedLink, "POST /signin token=wrong", "POST /signin", "POST /signin?token=" + f.token, "GET /signin?ticket=" + f.token} {
		if response := f.sendRequest(line); response.StatusCode != http.StatusUnauthorized || len(response.Cookies()) > 0 {
			t.Errorf("%s: %d %v", line, response.StatusCode, response.Cookies())
		}
	}
}

func TestCookieIsSecureBehindTLS(t *testing.T) {
	f := newFixture(t)
	if !f.sendRequest("POST /signin token="+f.token, "X-Forwarded-Proto", "https").Cookies()[0].Secure {
		t.Error("the cookie lacks the Secure attribute")
	}
}

func TestRejectsCrossSiteWrites(t *testing.T) {
	f := newFixture(t)
	f.receiveAndDrain(hookwell.Event{})
	cookie := getSessionCookie(t, f.sendRequest("POST /signin token="+f.token))
	const discard = "POST /api/discard?state=dead"
	for _, from := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"}, {"Origin", "null"}} {
		for _, line := range []string{discard, "POST /api/destinations/billing/pause", "POST /signout"} {
			if response := f.sendRequest(line, "Cookie", cookie, from[0], from[1]); response.StatusCode != http.StatusForbidden {
				t.Errorf("%s from %v: %d", line, from, response.StatusCode)
			}
		}
	}
	if f.sendRequest("GET /api/discard?state=dead", "Cookie", cookie); f.countEvents(ops.Dead) != 1 {
		t.Fatal("a rejected write or a GET took effect")
	}
	if f.sendRequest(discard, "Cookie", cookie, "Sec-Fetch-Site", "same-origin"); f.countEvents(ops.Discarded) != 1 {
		t.Error("a same-origin write had no effect")
	}
}

func TestBehindLoginUnderPrefix(t *testing.T) {
	h, err := admin.New(admin.Config{Ops: newFixture(t).Ops, BehindLogin: true})
	inboxtest.RequireNoError(t, err)
	for _, strip := range []string{"/a/b", "/a/b/"} {
		serve := func(method, path string) *httptest.ResponseRecorder {
			w, request := httptest.NewRecorder(), httptest.NewRequest(method, path, nil)
			request.Header.Set("Sec-Fetch-Site", "cross-site")
			http.StripPrefix(strip, h).ServeHTTP(w, request)
			return w
		}
		for _, path := range []string{"/a/b/", "/a/b/api/events", "/a/b/assets/main.js"} {
			if w := serve(http.MethodGet, path); w.Code != http.StatusOK || strings.Contains(w.Body.String(), "Sign out") {
				t.Errorf("%s under %s: %d", path, strip, w.Code)
			}
		}
		if w := serve(http.MethodPost, "/a/b/api/replay?all=true"); w.Code != http.StatusForbidden {
			t.Errorf("a cross-site write got %d", w.Code)
		}
		if to := serve(http.MethodGet, "/a/b").Header().Get("Location"); strip == "/a/b" && to != "./b/" {
			t.Errorf("without its slash, the URL redirects to %q", to)
		}
	}
}
