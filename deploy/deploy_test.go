//go:build linux

package deploy

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

func TestShippedConfigurationsPassCheck(t *testing.T) {
	dir := t.TempDir()
	binary, err := harness.BuildBinary(dir)
	requireNoError(t, err)
	requireNoError(t, os.Mkdir(filepath.Join(dir, "secrets"), 0o700))
	for _, name := range []string{"secrets/default", "secrets/admin-token"} {
		writeFile(t, dir, name, hookwelltest.Secret(t, "standard")+"\n")
	}
	t.Setenv("WEBHOOK_SECRET", hookwelltest.Secret(t, "stripe"))
	t.Setenv("ADMIN_TOKEN", hookwelltest.Secret(t, "stripe"))
	for _, file := range []string{"debian/hookwell.yaml", "compose/hookwell.yaml"} {
		check := exec.CommandContext(t.Context(), binary, "check", "--config", writeFile(t, dir, "hookwell.yaml", readFile(t, file)))
		if out, err := check.CombinedOutput(); err != nil {
			t.Errorf("%s: %s", file, out)
		}
	}
}

func TestEventsPassThroughNginxUnchanged(t *testing.T) {
	nginx, err := exec.LookPath("nginx")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("nginx is not on the PATH")
	}
	requireNoError(t, err)
	tlsAddr, healthAddr, err := harness.FindFreeAddrs()
	requireNoError(t, err)

	// One scheme sends large bodies, and the other signs its URL.
	const query = "?b=1&a=%2f%20"
	github := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "code", Scheme: "github"})
	twilio := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "texts", Scheme: "twilio", URL: "https://example.com/webhooks/texts"})
	testInbox := hookwelltest.NewInbox(t, inbox.Config{Sources: []*hookwell.Source{github, twilio}})
	backend := httptest.NewServer(testInbox)
	defer backend.Close()

	// This server provides only its certificate and a client that trusts it.
	tlsServer := httptest.NewTLSServer(nil)
	defer tlsServer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(tlsServer.TLS.Certificates[0].PrivateKey)
	requireNoError(t, err)
	dir := t.TempDir()
	writeFile(t, dir, "fullchain.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tlsServer.Certificate().Raw})))
	writeFile(t, dir, "privkey.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	serverConfig := strings.NewReplacer("127.0.0.1:8080", backend.Listener.Addr().String(), "listen 443", "listen "+tlsAddr,
		"/etc/ssl/hooks.example.com", dir).Replace(readFile(t, "nginx.conf"))
	config := writeFile(t, dir, "nginx.conf", "daemon off; master_process off; pid nginx.pid; events {}\nhttp { access_log off; "+
		"client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;\n"+
		"server { listen "+healthAddr+"; return 200; }\n"+serverConfig+"}\n")
	proxy, err := harness.StartProcess(exec.Command(nginx, "-p", dir, "-e", "stderr", "-c", config), healthAddr, filepath.Join(dir, "log"))
	requireNoError(t, err)
	defer proxy.Kill()

	client := tlsServer.Client()
	client.Transport.(*http.Transport).TLSClientConfig.ServerName = "example.com"
	sendEvent := func(source *hookwell.Source, e hookwell.Event, path string, expectedStatus int) {
		r, err := source.Sign(e, "https://example.com"+path)
		requireNoError(t, err)
		r.URL.Host = tlsAddr
		response, err := client.Do(r)
		requireNoError(t, proxy.WrapWithLog(err))
		defer response.Body.Close()
		if response.StatusCode != expectedStatus {
			t.Fatalf("%s: got %s, expected %d", path, response.Status, expectedStatus)
		}
	}
	push := hookwell.Event{ID: "large", Type: "push", Body: bytes.Repeat([]byte("é\r\n\x00"), 1<<20)}
	sendEvent(github, push, "/webhooks/code/", http.StatusNoContent)
	sendEvent(twilio, twilio.Sample("", ""), "/webhooks/texts"+query, http.StatusOK)
	sendEvent(github, github.Sample("", ""), "/code", http.StatusNotFound)
	if !bytes.Equal(testInbox.Event("large").Body, push.Body) {
		t.Error("the stored body differs from the one sent")
	}
}

func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	return string(content)
}

func writeFile(t *testing.T, dir, name, content string) string {
	path := filepath.Join(dir, name)
	requireNoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
