package remote_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
)

func TestCertificateChain(t *testing.T) {
	const intermediateURL, crossSignedURL = "http://ca.example.com/intermediate.cer", "http://ca.example.com/cross.cer"
	const unavailable = hookwell.ReasonKeyUnavailable
	crossSigned := issueCA(getRootCA())
	intermediate, secondLevel, untrustedRoot := issueCA(getRootCA()), issueCA(crossSigned, crossSignedURL), issueCA(nil, intermediateURL)
	for _, s := range []fetchingScheme{getFetchingScheme("sns"), getFetchingScheme("paypal")} {
		leaf := issueLeaf(intermediate, s.subject, getNextYear(), intermediateURL)
		untrustedLeaf := issueLeaf(untrustedRoot, s.subject, getNextYear(), intermediateURL)
		for name, c := range map[string]struct {
			servedChain, tlsChain []*x509.Certificate
			servedIssuer          *testCertificate
			expected              hookwell.Reason
			fetchCount            int
		}{
			"leaf with its intermediate":          {servedChain: listCertificates(leaf, intermediate.Certificate), fetchCount: 1},
			"leaf alone":                          {servedChain: listCertificates(leaf), servedIssuer: intermediate, fetchCount: 2},
			"intermediate in the TLS handshake":   {servedChain: listCertificates(leaf), tlsChain: listCertificates(intermediate.Certificate), fetchCount: 1},
			"cross-signed root":                   {servedChain: listCertificates(issueLeaf(secondLevel, s.subject, getNextYear(), intermediateURL)), servedIssuer: secondLevel, fetchCount: 3},
			"expired within the grace period":     {servedChain: listCertificates(issueLeaf(getRootCA(), s.subject, time.Now().AddDate(0, 0, -1))), fetchCount: 1},
			"intermediate unavailable":            {servedChain: listCertificates(leaf), expected: unavailable, fetchCount: 2},
			"wrong intermediate":                  {servedChain: listCertificates(untrustedLeaf), servedIssuer: intermediate, expected: unavailable, fetchCount: 2},
			"untrusted root in an issuer loop":    {servedChain: listCertificates(untrustedLeaf, untrustedRoot.Certificate), servedIssuer: untrustedRoot, expected: unavailable, fetchCount: 4},
			"untrusted root in the TLS handshake": {servedChain: listCertificates(untrustedLeaf), tlsChain: listCertificates(untrustedRoot.Certificate), expected: unavailable, fetchCount: 2},
			"issuer URL outside the pattern": {
				servedChain:  listCertificates(issueLeaf(intermediate, s.subject, getNextYear(), "http://127.0.0.1/a.cer", "http://localhost/a.cer", "http://ca.example.com:81/a.cer")),
				servedIssuer: intermediate, expected: unavailable, fetchCount: 1,
			},
			"wrong subject": {servedChain: listCertificates(issueLeaf(getRootCA(), "example.com", getNextYear())), expected: hookwell.ReasonSignatureMismatch, fetchCount: 1},
		} {
			t.Run(s.name+"/"+name, func(t *testing.T) {
				p := newMockProvider(t, s.name, s.options, func(w http.ResponseWriter, r *http.Request) {
					switch {
					case r.URL.Scheme == "https":
						servePEM(c.servedChain...)(w, r)
					case r.URL.String() == crossSignedURL:
						_, _ = w.Write(crossSigned.Raw)
					case c.servedIssuer != nil:
						_, _ = w.Write(c.servedIssuer.Raw)
					default:
						respondUnavailable(w, r)
					}
				})
				p.tlsState = &tls.ConnectionState{PeerCertificates: c.tlsChain}
				assertRead(t, p.source, s.newRequest("real", p.clock.Now()), c.expected)
				p.assertFetchCount(c.fetchCount)
				if c.expected == "" { // another certificate of the same CA reuses the intermediates
					assertRead(t, p.source, s.newRequest("renewed", p.clock.Now()), "")
					p.assertFetchCount(c.fetchCount + 1)
				}
			})
		}
	}
}

func listCertificates(certificates ...*x509.Certificate) []*x509.Certificate { return certificates }
