package catalog

import (
	"crypto/hmac"
	"crypto/sha1"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// updateHubSHA1Signature recomputes X-Hub-Signature, which GitHub and Meta send beside the
// SHA-256 signature. The received value is invalid after a batch is split or a secret is replaced.
func updateHubSHA1Signature(r *scheme.Request) error {
	const name = "X-Hub-Signature"
	if r.Header.Get(name) != "" {
		mac := hmac.New(sha1.New, r.Key.Bytes)
		mac.Write(r.Body)
		r.Header.Set(name, "sha1="+scheme.Hex.Encode(mac.Sum(nil)))
	}
	return nil
}
