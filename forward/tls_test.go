package forward_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/forward"
	"github.com/go-hookwell/hookwell/inbox"
)

func TestCertificateMayCoverHostHeaderOrURLHost(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	issueCertificate := func(template, issuer *x509.Certificate) *x509.Certificate {
		return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), key))))
	}
	future, past := time.Now().Add(time.Hour), time.Now().Add(-time.Hour)
	newCATemplate := func(name string) *x509.Certificate {
		return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: future, IsCA: true, BasicConstraintsValid: true}
	}
	root := issueCertificate(newCATemplate("root"), newCATemplate("root"))
	intermediate := issueCertificate(newCATemplate("intermediate"), root)
	untrusted := issueCertificate(newCATemplate("untrusted"), newCATemplate("untrusted"))
	roots := x509.NewCertPool()
	roots.AddCert(root)
	urlHost, headerHost := []net.IP{net.IPv4(127, 0, 0, 1)}, []string{"ledger.invalid"}

	for name, test := range map[string]struct {
		leaf, issuer *x509.Certificate
		isValid      bool
	}{
		"URL host":               {&x509.Certificate{IPAddresses: urlHost, NotAfter: future}, intermediate, true},
		"Host header":            {&x509.Certificate{DNSNames: headerHost, NotAfter: future}, intermediate, true},
		"other name":             {&x509.Certificate{DNSNames: []string{"other.invalid"}, NotAfter: future}, intermediate, false},
		"untrusted, URL host":    {&x509.Certificate{IPAddresses: urlHost, NotAfter: future}, untrusted, false},
		"untrusted, Host header": {&x509.Certificate{DNSNames: headerHost, NotAfter: future}, untrusted, false},
		"expired":                {&x509.Certificate{IPAddresses: urlHost, NotAfter: past}, intermediate, false},
		"client certificate":     {&x509.Certificate{IPAddresses: urlHost, NotAfter: future, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}, intermediate, false},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
			chain := [][]byte{issueCertificate(test.leaf, test.issuer).Raw, test.issuer.Raw}
			server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: chain, PrivateKey: key}}}
			server.StartTLS()
			defer server.Close()
			send := newHandler(t, forward.Config{URL: server.URL, RootCAs: roots, Source: newStripeSource(t), Header: http.Header{"Host": headerHost}})
			err := send(t.Context(), inbox.Event{})
			if _, isRejected := errors.AsType[*tls.CertificateVerificationError](err); test.isValid && err != nil || !test.isValid && !isRejected {
				t.Errorf("error %v, expected success: %t", err, test.isValid)
			}
		})
	}
}
