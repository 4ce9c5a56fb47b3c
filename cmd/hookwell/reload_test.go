//go:build unix

package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestReloadIsAtomicUnderLoad(t *testing.T) {
	f := newFixture(t)
	const rotatingSource = "  new: {scheme: stripe, secrets: file:new.secret}\n"
	first, second := hookwelltest.Secret(t, "stripe"), hookwelltest.Secret(t, "stripe")
	f.writeFile("new.secret", first)
	f.writeConfig(paySource)
	p := f.startServer()

	traffic, stopTraffic := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	defer senders.Wait()
	defer stopTraffic()
	for range 2 {
		senders.Go(func() {
			for signer := f.newSigner("stripe"); traffic.Err() == nil && !t.Failed(); {
				f.assertStatus(http.StatusNoContent, p.newSignedRequest(signer, "/webhooks/pay", ""))
			}
		})
	}
	assertResponse := func(secret string, expected int) {
		t.Helper()
		f.assertStatus(expected, p.newSignedRequest(f.newSigner("stripe", secret), "/webhooks/new", ""))
	}

	assertResponse(first, 404)
	f.writeConfig(paySource + rotatingSource)
	f.assertContains(p.reloadConfig(), "reloaded")
	assertResponse(first, 204)

	f.writeFile("new.secret", second+"\n")
	f.assertContains(p.reloadConfig(), "reloaded")
	assertResponse(first, 401)

	f.writeFile("new.secret", "")
	f.assertContains(p.reloadConfig(), "nothing has changed", "new.secret is empty")
	f.writeConfig(paySource + "listn: x\n")
	f.assertContains(p.reloadConfig(), "nothing has changed", "hookwell.yaml:4")
	f.writeFile("hookwell.yaml", "")
	f.assertContains(p.reloadConfig(), "nothing has changed")
	f.requireNoError(os.Remove(f.resolvePath("hookwell.yaml")))
	f.assertContains(p.reloadConfig(), "nothing has changed")
	assertResponse(second, 204)

	f.writeConfig("database: other.db\nidle_timeout: 1h\n" + paySource)
	f.assertContains(p.reloadConfig(), "until a restart", "database, idle_timeout")
	assertResponse(second, 404)
}

func TestRemovedDestinationKeepsPendingDeliveries(t *testing.T) {
	f := newFixture(t)
	url, forwarded := f.startApplication(f.newSigner("stripe"))
	f.writeConfig(paySource + formatDestination(url))
	p := f.startServer("--role", "receive")
	f.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", ""))
	f.writeConfig(paySource)
	f.assertContains(p.reloadConfig(), "destination was removed", "destination=app")
	p.stopServer()

	p = f.startServer()
	f.assertContains(f.runCommand(0, "events", "list", "--json"), `"pending"`)
	f.writeConfig(paySource + formatDestination(url))
	p.reloadConfig()
	receiveValue(f, forwarded)
}

// writeCertificate writes a new certificate and its key, and returns a client that trusts only that one.
func (f *fixture) writeCertificate() *http.Client {
	public, private, err := ed25519.GenerateKey(nil)
	f.requireNoError(err)
	template := &x509.Certificate{DNSNames: []string{"hooks.test"}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	f.requireNoError(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	f.requireNoError(err)
	f.writeFile("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	f.writeFile("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "hooks.test"}
	trust.RootCAs.AppendCertsFromPEM([]byte(f.readFile("cert.pem")))
	return &http.Client{Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}
}

func TestReloadRereadsCertificates(t *testing.T) {
	f := newFixture(t)
	old := f.writeCertificate()
	const tlsConfig = "tls: {cert: cert.pem, key: key.pem}\n" + paySource
	f.writeConfig(tlsConfig)
	p := f.startServer()
	address := strings.TrimPrefix(p.url, "http://")
	p.url = "https://" + address
	assertResponse := func(c *http.Client, expected int) {
		t.Helper()
		if status, body := sendRequest(c, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", "")); status != expected {
			t.Errorf("response: %d %s, expected %d", status, body, expected)
		}
	}
	assertResponse(old, 204)

	renewed := f.writeCertificate()
	assertResponse(renewed, 0)
	p.reloadConfig()
	assertResponse(renewed, 204)
	assertResponse(old, 0)

	f.writeFile("here.yaml", "listen: "+address+"\n"+tlsConfig)
	f.assertContains(f.runCommand(0, "send", "--config", "here.yaml"), "204")

	f.writeFile("key.pem", "truncated")
	f.assertContains(p.reloadConfig(), "nothing has changed")
	f.writeConfig(paySource)
	f.assertContains(p.reloadConfig(), "until a restart", "settings=tls")
	assertResponse(renewed, 204)
}
