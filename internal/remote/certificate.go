package remote

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

const (
	// certificateGracePeriod covers retries of an event signed just before its certificate expired.
	certificateGracePeriod = 7 * 24 * time.Hour
	// maxIssuerFetches allows for an intermediate and two cross-signed roots.
	maxIssuerFetches = 3
)

var (
	errCertificateURL     = scheme.NewFailure(scheme.SignatureMalformed, "the certificate URL does not match the provider's host and path")
	errCertificateSubject = scheme.NewFailure(scheme.SignatureMismatch, "the certificate's subject does not match the provider's signing name")

	// issuerURLPattern excludes IP addresses, ports, credentials and single-label hosts.
	issuerURLPattern = regexp.MustCompile(`^https?://([A-Za-z0-9-]+\.)+[A-Za-z]{2,}/`)
)

// certificateLoader fetches signing certificates and verifies their chains.
type certificateLoader struct {
	verifier *scheme.Verifier
	// listSubjects returns the names that the certificate at a URL may be issued to.
	listSubjects func(url string) []string

	mu sync.Mutex
	// issuers are those of the last verified chain. A refresh reuses them.
	issuers []*x509.Certificate
}

// newCertificateCache caches certificates by URL. The caller must validate the URL.
func newCertificateCache(verifier *scheme.Verifier, namespace string, listSubjects func(url string) []string) *keyCache {
	loader := &certificateLoader{verifier: verifier, listSubjects: listSubjects}
	return newKeyCache(verifier, namespace, loader.loadCertificate)
}

func (l *certificateLoader) loadCertificate(ctx context.Context, url string) (map[string]providerKey, error) {
	response, err := fetchURL(ctx, l.verifier.Client, url, nil)
	if err != nil {
		return nil, err
	}
	certificates, err := parseCertificates(response.body)
	if err != nil {
		return nil, err
	}
	leaf := certificates[0]
	if !slices.ContainsFunc(l.listSubjects(url), func(name string) bool {
		return leaf.Subject.CommonName == name || slices.Contains(leaf.DNSNames, name)
	}) {
		return nil, errCertificateSubject
	}
	// The provider's TLS certificate may have the same issuer, which saves a fetch.
	if err := l.verifyChain(ctx, certificates, response.tlsCertificates); err != nil {
		return nil, err
	}
	return map[string]providerKey{url: {publicKey: leaf.PublicKey, expiresAt: leaf.NotAfter.Add(certificateGracePeriod)}}, nil
}

// verifyChain verifies that certificates[0] chains to a trusted root. SNS serves the
// leaf alone, so a missing issuer is fetched from the Authority Information Access URL.
//
// An error is transient, not a *scheme.Failure: the cause may be this machine's root
// store or firewall, and SNS does not retry after a 401.
func (l *certificateLoader) verifyChain(ctx context.Context, certificates, tlsCertificates []*x509.Certificate) error {
	leaf := certificates[0]
	options := x509.VerifyOptions{
		Intermediates: x509.NewCertPool(), CurrentTime: l.verifier.Now(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	if options.CurrentTime.After(leaf.NotAfter) { // the cache enforces expiry, with the grace period
		options.CurrentTime = leaf.NotAfter
	}
	l.mu.Lock()
	candidates := slices.Concat(certificates[1:], tlsCertificates, l.issuers)
	l.mu.Unlock()
	for fetchCount := 0; ; fetchCount++ {
		for _, candidate := range candidates {
			options.Intermediates.AddCert(candidate)
		}
		chain, err := l.buildChain(leaf, options)
		if err == nil {
			l.mu.Lock()
			l.issuers = chain[1:]
			l.mu.Unlock()
			return nil
		}
		issuerURLs := certificates[len(certificates)-1].IssuingCertificateURL
		index := slices.IndexFunc(issuerURLs, issuerURLPattern.MatchString)
		if index < 0 || fetchCount == maxIssuerFetches {
			return fmt.Errorf("certificate chain is invalid, or its root is not in the system's CA certificates: %w", err)
		}
		response, err := fetchURL(ctx, l.verifier.Client, issuerURLs[index], nil)
		if err == nil {
			certificates, err = parseCertificates(response.body)
		}
		if err != nil {
			// Not wrapped: a 404 from the CA does not mean that the provider removed the leaf.
			return errors.New("fetch the intermediate certificate: " + err.Error())
		}
		candidates = certificates
	}
}

// buildChain trusts the system's roots and those of the source's HTTP client.
func (l *certificateLoader) buildChain(leaf *x509.Certificate, options x509.VerifyOptions) ([]*x509.Certificate, error) {
	chains, err := leaf.Verify(options)
	if options.Roots = getClientRoots(l.verifier.Client); err != nil && options.Roots != nil {
		chains, err = leaf.Verify(options)
	}
	if err != nil {
		return nil, err
	}
	return chains[0], nil
}

func getClientRoots(client *http.Client) *x509.CertPool {
	roundTripper := http.DefaultTransport
	if client != nil && client.Transport != nil {
		roundTripper = client.Transport
	}
	if transport, ok := roundTripper.(*http.Transport); ok && transport.TLSClientConfig != nil {
		return transport.TLSClientConfig.RootCAs
	}
	return nil
}

// parseCertificates parses PEM, which providers serve, or DER, which CAs serve.
func parseCertificates(data []byte) ([]*x509.Certificate, error) {
	var der []byte
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		der = append(der, block.Bytes...)
	}
	if der == nil {
		der = data
	}
	certificates, err := x509.ParseCertificates(der)
	if err != nil || len(certificates) == 0 {
		return nil, errors.New("response body is not a PEM or DER certificate")
	}
	return certificates, nil
}
