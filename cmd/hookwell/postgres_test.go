//go:build unix

package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
)

func TestInstancesShareMigratedPostgreSQL(t *testing.T) {
	f := newFixture(t)
	f.env = append(f.env, "DATABASE_URL="+pgtest.URL(t))
	url, forwarded := f.startApplication(f.newSigner("stripe"))
	f.writeConfig("database: env:DATABASE_URL\nauto_migrate: false\n" + paySource + formatDestination(url))
	f.assertContains(f.runCommand(1, "serve"), "migrate")
	f.assertContains(f.runCommand(0, "migrate"), "up to date")

	for range 2 {
		p := f.startServer()
		f.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", `{"id":"evt_1"}`))
		f.assertStatus(http.StatusOK, f.newGetRequest(p.url+"/readyz"))
		if strings.Contains(p.readOutput(), "postgres://") {
			t.Error("the database's URL was logged")
		}
	}
	receiveValue(f, forwarded)
	if list := f.runCommand(0, "events", "list", "--json"); strings.Count(list, "\n") != 1 {
		t.Errorf("expected one event:\n%s", list)
	}
}
