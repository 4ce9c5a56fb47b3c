//go:build unix

package main

import (
	"crypto/rand"
	"net/http"
	"testing"
)

func TestAdminListenerServesAPIAndMetrics(t *testing.T) {
	f := newFixture(t)
	token := rand.Text()
	f.writeFile("token", token)
	f.writeConfig("admin: {listen: 127.0.0.1:0, token: file:token}\n" + paySource + "destinations:\n  job: {source: pay, command: ['false'], retry: {attempts: 1}}\n")
	p := f.startServer()
	base := "http://" + p.waitForOutput(`admin_address=(\S+)\n`)
	fetchAdminPath := func(path, token string, expected int) string {
		t.Helper()
		r := f.newGetRequest(base + path)
		r.Header.Set("Authorization", "Bearer "+token)
		return f.assertStatus(expected, r)
	}

	f.assertStatus(http.StatusUnauthorized, p.newSignedRequest(f.newSigner("github"), "/webhooks/pay", ""))
	f.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", `{"id":"evt_1"}`))
	p.waitForOutput("is dead")
	for _, path := range []string{"/metrics", "/api/events", "/api/openapi.json"} {
		f.assertStatus(http.StatusUnauthorized, f.newGetRequest(base+path))
		fetchAdminPath(path, token, http.StatusOK)
	}
	f.assertContains(fetchAdminPath("/api/events", token, http.StatusOK), "evt_1")
	f.assertContains(fetchAdminPath("/metrics", token, http.StatusOK), `reason="signature_missing",source="pay"} 1`, `destination="job"`)
	f.assertStatus(http.StatusOK, f.newGetRequest(p.url+"/readyz"))

	renewed := rand.Text()
	f.writeFile("token", renewed)
	p.reloadConfig()
	fetchAdminPath("/api/events", token, http.StatusUnauthorized)
	fetchAdminPath("/api/events", renewed, http.StatusOK)

	f.writeConfig(paySource)
	f.assertContains(p.reloadConfig(), "admin.listen")
	fetchAdminPath("/api/events", renewed, http.StatusNotFound)
}

func TestReloadEnablesAlerts(t *testing.T) {
	f := newFixture(t)
	url, alerts := f.startApplication(f.newSigner("standard"))
	f.writeConfig(paySource)
	p := f.startServer()
	f.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", ""))

	f.writeConfig(paySource + "alerts: {url: '" + url + "', secret: env:SECRET, unrouted: 1}\n")
	f.assertContains(p.reloadConfig(), "reloaded")
	f.assertContains(string(receiveValue(f, alerts).Body), "unrouted", "pay")
	p.stopServer()
}
