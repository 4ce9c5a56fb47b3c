//go:build unix

package main

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/cli"
)

func TestServerAppliesTokenChangesAndAuditRetention(t *testing.T) {
	f := newFixture(t)
	f.writeFile("token", rand.Text())
	const adminSection = "admin: {listen: 127.0.0.1:0, token: file:token}\n"
	f.writeConfig(adminSection + paySource)
	p := f.startServer()
	base := "http://" + p.waitForOutput(`admin_address=(\S+)\n`)
	runCommand := func(command string) string {
		t.Helper()
		var output bytes.Buffer
		if status := cli.Run(t.Context(), append(strings.Fields(command), "--config", f.dir+"/hookwell.yaml"), nil, &output, &output); status != 0 {
			t.Fatalf("%s: exit %d: %s", command, status, &output)
		}
		return strings.TrimSpace(output.String())
	}
	waitUntil := func(description string, condition func() bool) {
		t.Helper()
		for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("timeout while waiting until", description)
			}
		}
	}

	token := runCommand("tokens create prometheus --role metrics")
	getStatusCode := func(path string) int {
		r := f.newGetRequest(base + path)
		r.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	if metrics, events := getStatusCode("/metrics"), getStatusCode("/api/events"); metrics != http.StatusOK || events != http.StatusForbidden {
		t.Errorf("the token gets %d for metrics and %d for events", metrics, events)
	}
	runCommand("tokens revoke prometheus")
	waitUntil("the token is rejected", func() bool { return getStatusCode("/metrics") == http.StatusUnauthorized })
	f.assertContains(runCommand("audit list --json"), "create_token", "revoke_token")

	f.writeConfig(adminSection + paySource + "audit: {retention: 1s}\n")
	p.reloadConfig()
	waitUntil("the audit log is empty", func() bool { return runCommand("audit list --json") == "" })
	p.stopServer()
}
