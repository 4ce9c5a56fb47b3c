package remote

import "github.com/go-hookwell/hookwell/internal/scheme"

// Limits that tests assert.
const (
	MaxConcurrentFetches = maxConcurrentFetches
	MaxKeyCount          = maxKeyCount
)

// NewAppStoreWithRoot is NewAppStore with another root, since tests do not have Apple's private key.
func NewAppStoreWithRoot(fingerprint string) func(*scheme.Verifier) (scheme.Authenticator, error) {
	return func(*scheme.Verifier) (scheme.Authenticator, error) { return appStoreAuthenticator{fingerprint}, nil }
}
