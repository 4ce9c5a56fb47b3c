package remote_test

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

// These tests build each request from the provider's specification, not with Sign.

const publicURL = "https://hooks.example.com/webhooks/test"

var getRSAKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

func generateECKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (p *mockProvider) assertFetchCount(expected int) {
	p.t.Helper()
	if len(p.fetchedURLs) != expected {
		p.t.Errorf("fetched %d times, expected %d: %q", len(p.fetchedURLs), expected, p.fetchedURLs)
	}
}

func newRequest(target, body string, header ...string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, target, strings.NewReader(body))
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return r
}

// assertRead asserts that r is rejected with the expected reason, or accepted if that is empty.
func assertRead(t *testing.T, source *hookwell.Source, r *http.Request, expected hookwell.Reason) hookwell.Event {
	t.Helper()
	w := httptest.NewRecorder()
	e, err := source.Read(w, r, nil)
	var actual hookwell.Reason
	if refusal, ok := errors.AsType[*hookwell.Refusal](err); ok {
		actual = refusal.Reason
	} else if err != nil {
		t.Errorf("unexpected %v", err)
	}
	if actual != expected {
		t.Errorf("got %q (%v), expected %q", actual, err, expected)
	}
	if unavailable := w.Code == http.StatusServiceUnavailable; unavailable != (expected == hookwell.ReasonKeyUnavailable) {
		t.Errorf("status %d for %q", w.Code, expected)
	}
	return e
}

func getNextYear() time.Time { return time.Now().AddDate(1, 0, 0) }

func signRSA(hash crypto.Hash, text string) string {
	h := hash.New()
	h.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(must(rsa.SignPKCS1v15(nil, getRSAKey(), hash, h.Sum(nil))))
}

type fields = map[string]any

func mergeFields(base, changes fields) fields {
	out := maps.Clone(base)
	maps.Copy(out, changes)
	return out
}

func encodeJSON(v any) string { return string(must(json.Marshal(v))) }

func signToken(algorithm jose.SignatureAlgorithm, key any, header map[jose.HeaderKey]any, claims fields) string {
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, &jose.SignerOptions{ExtraHeaders: header}))
	return must(must(signer.Sign([]byte(encodeJSON(claims)))).CompactSerialize())
}

func newKeyIDHeader(name string) map[jose.HeaderKey]any { return map[jose.HeaderKey]any{"kid": name} }

// signHS256 does not use go-jose, which rejects a short secret.
func signHS256(secret string, claims fields) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(encodeJSON(claims)))
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(signed))
	return signed + "." + encode(mac.Sum(nil))
}

type testCertificate struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

// mockProvider replaces a provider's hosts. It responds in process and opens no connection.
type mockProvider struct {
	t      *testing.T
	clock  *hookwelltest.Clock
	config hookwell.SourceConfig
	source *hookwell.Source

	mu          sync.Mutex
	handler     http.HandlerFunc
	tlsState    *tls.ConnectionState
	fetchedURLs []string
}

func newMockProvider(t *testing.T, schemeName string, options map[string]string, handler http.HandlerFunc) *mockProvider {
	p := &mockProvider{t: t, clock: hookwelltest.NewClock(), handler: handler}
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()},
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			t.Errorf("unexpected connection to %s", address)
			return nil, errors.ErrUnsupported
		},
	}
	transport.TLSClientConfig.RootCAs.AddCert(getRootCA().Certificate)
	transport.RegisterProtocol("http", p)
	transport.RegisterProtocol("https", p)
	p.config = hookwell.SourceConfig{
		Scheme: schemeName, Secrets: []string{}, Options: options, Clock: p.clock, Client: &http.Client{Transport: transport},
	}
	p.source = p.newSource()
	return p
}

// newSource returns a source with an empty key cache, as after a restart or a reload.
func (p *mockProvider) newSource() *hookwell.Source { return hookwelltest.NewSource(p.t, p.config) }

func (p *mockProvider) RoundTrip(r *http.Request) (*http.Response, error) {
	p.mu.Lock()
	p.fetchedURLs = append(p.fetchedURLs, r.URL.String())
	p.mu.Unlock()
	w := httptest.NewRecorder()
	p.handler(w, r)
	response := w.Result()
	response.TLS = p.tlsState
	return response, nil
}

func respondUnavailable(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

var getRootCA = sync.OnceValue(func() *testCertificate { return issueCA(nil) })

// issueCA returns a CA certificate, which is self-signed if parent is nil.
func issueCA(parent *testCertificate, issuerURLs ...string) *testCertificate {
	key := generateECKey()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotAfter: time.Now().AddDate(10, 0, 0),
		IsCA: true, BasicConstraintsValid: true, IssuingCertificateURL: issuerURLs,
	}
	return &testCertificate{signCertificate(template, key.Public(), cmp.Or(parent, &testCertificate{template, key})), key}
}

func issueLeaf(parent *testCertificate, name string, notAfter time.Time, issuerURLs ...string) *x509.Certificate {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: notAfter, IssuingCertificateURL: issuerURLs}
	return signCertificate(template, getRSAKey().Public(), parent)
}

func signCertificate(template *x509.Certificate, publicKey crypto.PublicKey, parent *testCertificate) *x509.Certificate {
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, parent.Certificate, publicKey, parent.key))))
}

func servePEM(certificates ...*x509.Certificate) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, certificate := range certificates {
			_ = pem.Encode(w, &pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})
		}
	}
}

func serveCertificate(name string, notAfter time.Time) http.HandlerFunc {
	return servePEM(issueLeaf(getRootCA(), name, notAfter))
}

// fetchingScheme describes a scheme that fetches its keys.
type fetchingScheme struct {
	name    string
	options map[string]string
	// subject is empty if the keys are JWKs.
	subject string
	// serveKey serves the key whose ID is "real".
	serveKey   http.HandlerFunc
	newRequest func(keyID string, now time.Time) *http.Request
}

func (s fetchingScheme) newProvider(t *testing.T) *mockProvider {
	return newMockProvider(t, s.name, s.options, s.serveKey)
}

var listFetchingSchemes = sync.OnceValue(func() []fetchingScheme {
	const paypalSubject, snsSubject = "messageverificationcerts.paypal.com", "sns.amazonaws.com"
	plaidKey, urlToken, snsMessage := generateECKey(), rand.Text(), newSNSMessage(nil)
	serveJSON := func(value any) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, encodeJSON(value)) }
	}
	return []fetchingScheme{{
		name: "sns", subject: snsSubject, serveKey: serveCertificate(snsSubject, getNextYear()),
		newRequest: func(keyID string, _ time.Time) *http.Request {
			certificateURL := "https://sns.us-east-1.amazonaws.com/SimpleNotificationService-" + keyID + ".pem"
			return newRequest("/test", encodeJSON(mergeFields(snsMessage, fields{"SigningCertURL": certificateURL})))
		},
	}, {
		name: "paypal", options: map[string]string{"webhook_id": "OURS"}, subject: paypalSubject, serveKey: serveCertificate(paypalSubject, getNextYear()),
		newRequest: func(keyID string, now time.Time) *http.Request {
			timestamp := now.UTC().Format(time.RFC3339)
			return newRequest("/test", "{}", "Paypal-Transmission-Id", "t", "Paypal-Transmission-Time", timestamp, "Paypal-Auth-Algo", "SHA256withRSA",
				"Paypal-Cert-Url", "https://api.paypal.com/v1/notifications/certs/CERT-"+keyID,
				"Paypal-Transmission-Sig", signRSA(crypto.SHA256, fmt.Sprintf("t|%s|OURS|%d", timestamp, crc32.ChecksumIEEE([]byte("{}")))))
		},
	}, {
		name: "pubsub", options: map[string]string{"service_account": "push@example.com"},
		serveKey: serveJSON(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: getRSAKey().Public(), KeyID: "real"}}}),
		newRequest: func(keyID string, now time.Time) *http.Request {
			claims := fields{"iss": "accounts.google.com", "aud": publicURL, "email": "push@example.com", "email_verified": true, "iat": now.Unix(), "exp": now.Unix() + 600}
			return newRequest("/test", "{}", "Authorization", "Bearer "+signToken(jose.RS256, getRSAKey(), newKeyIDHeader(keyID), claims))
		},
	}, {
		name: "plaid", options: map[string]string{"client_id": "c", "api_secret": rand.Text(), "url_token": urlToken},
		serveKey: serveJSON(fields{"key": jose.JSONWebKey{Key: plaidKey.Public(), KeyID: "real"}}),
		newRequest: func(keyID string, now time.Time) *http.Request {
			claims := fields{"iat": now.Unix(), "request_body_sha256": fmt.Sprintf("%x", sha256.Sum256([]byte("{}")))}
			return newRequest("/test?token="+urlToken, "{}", "Plaid-Verification", signToken(jose.ES256, plaidKey, newKeyIDHeader(keyID), claims))
		},
	}}
})

func getFetchingScheme(name string) fetchingScheme {
	schemes := listFetchingSchemes()
	return schemes[slices.IndexFunc(schemes, func(s fetchingScheme) bool { return s.name == name })]
}
