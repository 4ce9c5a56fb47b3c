package main

import (
	"bytes"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func newTestApp(t *testing.T, current, previous string) (http.Handler, *bytes.Buffer) {
	t.Helper()
	env := map[string]string{"WEBHOOK_SECRET": current, "WEBHOOK_SECRET_PREVIOUS": previous}
	log := new(bytes.Buffer)
	app, err := newApp(func(name string) string { return env[name] }, slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	return app, log
}

func serveRequest(app http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	app.ServeHTTP(w, r)
	return w
}

func newSignedRequest(t *testing.T, secret, path string) *http.Request {
	sender := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard", Secrets: []string{secret}})
	return hookwelltest.Request(t, sender, path, hookwell.Event{Type: "order.placed"})
}

func TestRotationAcceptsBothSecrets(t *testing.T) {
	current, previous := hookwelltest.Secret(t, "standard"), hookwelltest.Secret(t, "standard")
	during, log := newTestApp(t, current, previous)
	for _, secret := range []string{current, previous} {
		status := serveRequest(during, newSignedRequest(t, secret, "/webhooks/orders")).Code
		if warned := strings.Contains(log.String(), "previous secret"); status != http.StatusNoContent || warned != (secret == previous) {
			t.Errorf("status %d, log:\n%s", status, log)
		}
	}
	after, _ := newTestApp(t, current, "")
	if status := serveRequest(after, newSignedRequest(t, previous, "/webhooks/orders")).Code; status != http.StatusUnauthorized {
		t.Errorf("the removed secret got %d", status)
	}
}

func TestMissingSecretFailsStartup(t *testing.T) {
	if _, err := newApp(func(string) string { return "" }, slog.Default()); err == nil {
		t.Error("started with no secret")
	}
}

func TestFormRequiresCSRFToken(t *testing.T) {
	secret := hookwelltest.Secret(t, "standard")
	app, _ := newTestApp(t, secret, "")
	if status := serveRequest(app, newSignedRequest(t, secret, "/settings")).Code; status != http.StatusBadRequest {
		t.Errorf("a signature instead of a token got %d", status)
	}

	page := serveRequest(app, httptest.NewRequest(http.MethodGet, "/settings", nil))
	token := html.UnescapeString(regexp.MustCompile(`value="(.+?)"`).FindStringSubmatch(page.Body.String())[1])
	for given, expected := range map[string]int{token: http.StatusOK, "": http.StatusBadRequest} {
		r := httptest.NewRequest(http.MethodPost, "/settings", strings.NewReader(url.Values{"csrf_token": {given}}.Encode()))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		r.Header.Set("Origin", "http://"+r.Host)
		r.AddCookie(page.Result().Cookies()[0])
		if status := serveRequest(app, r).Code; status != expected {
			t.Errorf("token %q got %d, expected %d", given, status, expected)
		}
	}
}
