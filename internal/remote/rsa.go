package remote

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	_ "crypto/sha1" // for SNS SignatureVersion 1

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// verifyRSA verifies the request's signature of message with the certificate at certificateURL.
func (c *keyCache) verifyRSA(r *scheme.Request, certificateURL string, hash crypto.Hash, message []byte) error {
	signature, err := scheme.Base64.Decode(nil, r.Signatures[0])
	if err != nil {
		return scheme.NewFailure(scheme.SignatureMalformed, "the signature is not base64")
	}
	keys, err := c.getKeys(r, certificateURL)
	if err != nil {
		return err
	}
	digest := computeDigest(hash, message)
	for _, key := range keys {
		if publicKey, ok := key.Public.(*rsa.PublicKey); ok && rsa.VerifyPKCS1v15(publicKey, hash, digest, signature) == nil {
			r.Key = key
			c.markVerified(r.Context, certificateURL)
			return nil
		}
	}
	return scheme.ErrMismatch
}

func signRSA(r *scheme.Request, key *scheme.Key, hash crypto.Hash, message []byte) error {
	signature, err := key.Private.Sign(rand.Reader, computeDigest(hash, message), hash)
	if err != nil {
		return err
	}
	return r.WriteSignatures(scheme.Base64.Encode(signature))
}

func computeDigest(hash crypto.Hash, message []byte) []byte {
	h := hash.New()
	h.Write(message)
	return h.Sum(nil)
}
