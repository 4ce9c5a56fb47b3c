package forward

import (
	"crypto/tls"
	"crypto/x509"
)

// newTLSConfig returns a configuration that sends serverName, and accepts a certificate
// that chains to roots and is valid for serverName or urlHost. Nil roots are the system's.
func newTLSConfig(serverName, urlHost string, roots *x509.CertPool) *tls.Config {
	config := &tls.Config{ServerName: serverName, RootCAs: roots, MinVersion: tls.VersionTLS12}
	if serverName == urlHost {
		return config
	}
	// The built-in verification takes one name, so VerifyConnection replaces it.
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0] // never empty on a client
		options := x509.VerifyOptions{DNSName: urlHost, Roots: roots, Intermediates: x509.NewCertPool()}
		if leaf.VerifyHostname(serverName) == nil {
			options.DNSName = serverName
		}
		for _, intermediate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(intermediate)
		}
		if _, err := leaf.Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	return config
}
