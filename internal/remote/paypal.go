package remote

import (
	"crypto"
	"crypto/rand"
	"errors"
	"regexp"
	"strings"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

type paypalAuthenticator struct{ *keyCache }

var paypalCertificateURLPattern = regexp.MustCompile(`^https://api(-m)?(\.sandbox)?\.paypal\.com/v1/notifications/certs/[\w-]{1,100}$`)

// NewPayPal returns an authenticator that uses the certificate at Paypal-Cert-Url.
func NewPayPal(verifier *scheme.Verifier) (scheme.Authenticator, error) {
	if strings.TrimSpace(verifier.Options["webhook_id"]) == "WEBHOOK_ID" {
		return nil, errors.New("option webhook_id is WEBHOOK_ID, which PayPal's simulator signs for any user: set it to your webhook's ID")
	}
	return paypalAuthenticator{newCertificateCache(verifier, "paypal", func(string) []string {
		return []string{"messageverificationcerts.paypal.com", "messageverificationcerts.sandbox.paypal.com"}
	})}, nil
}

func (a paypalAuthenticator) Verify(r *scheme.Request) error {
	certificateURL := r.Header.Get("Paypal-Cert-Url")
	if !paypalCertificateURLPattern.MatchString(certificateURL) {
		return errCertificateURL
	}
	message, err := r.Content()
	if err != nil {
		return err
	}
	return a.verifyRSA(r, certificateURL, crypto.SHA256, message)
}

func (paypalAuthenticator) Sign(r *scheme.Request, key *scheme.Key) error {
	r.Header.Set("Paypal-Cert-Url", "https://api.sandbox.paypal.com/v1/notifications/certs/CERT-"+key.ID)
	r.Header.Set("Paypal-Transmission-Id", rand.Text())
	message, err := r.Content()
	if err != nil {
		return err
	}
	return signRSA(r, key, crypto.SHA256, message)
}
