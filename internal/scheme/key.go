package scheme

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"hash"
	"sync"
)

// Key is a decoded secret.
type Key struct {
	// ID is a short fingerprint of the secret.
	ID string
	// Bytes is a shared key or token.
	Bytes []byte
	// Public is set for a public-key algorithm, and Private if the secret is a private key.
	Public  crypto.PublicKey
	Private crypto.Signer

	algorithm   Algorithm
	isAlternate bool // an additional decoding of a secret, never used to sign
	macPool     sync.Pool
}

func (a Algorithm) getHashFunc() func() hash.Hash {
	switch a {
	case HMACSHA256:
		return sha256.New
	case HMACSHA1:
		return sha1.New
	case HMACSHA512:
		return sha512.New
	}
	return nil
}

// IsAsymmetric reports whether the algorithm signs with a private key.
func (a Algorithm) IsAsymmetric() bool { return a == Ed25519 || a == ECDSASHA256 || a == RSASHA256 }

// IsBearer reports whether the request contains the secret itself.
func (a Algorithm) IsBearer() bool { return a == Token || a == Basic }

func (k *Key) computeMAC(dst []byte, t *signedText) []byte {
	h, reused := k.macPool.Get().(hash.Hash)
	if !reused {
		h = hmac.New(k.algorithm.getHashFunc(), k.Bytes)
	}
	h.Reset()
	t.writeTo(h)
	dst = h.Sum(dst)
	k.macPool.Put(h)
	return dst
}

// signText returns the signature of t, not yet encoded.
func (k *Key) signText(t *signedText) ([]byte, error) {
	switch {
	case k.algorithm.IsBearer():
		return k.Bytes, nil
	case k.algorithm == Ed25519:
		return k.Private.Sign(rand.Reader, t.joinBytes(), crypto.Hash(0))
	case k.algorithm.IsAsymmetric():
		sum := hashTexts(*t)
		return k.Private.Sign(rand.Reader, sum[:], crypto.SHA256)
	}
	return k.computeMAC(nil, t), nil
}

// verifySignatures reports whether any signature equals the token k, or is valid for t under the public key k.
func (k *Key) verifySignatures(t *signedText, signatures [][]byte) bool {
	var sum [sha256.Size]byte
	var message []byte
	switch {
	case k.algorithm.IsBearer():
		sum = sha256.Sum256(k.Bytes) // compare digests, so that timing does not reveal the length
	case k.algorithm == Ed25519:
		message = t.joinBytes()
	default:
		sum = hashTexts(*t)
	}
	for _, signature := range signatures {
		var ok bool
		switch public := k.Public.(type) {
		case ed25519.PublicKey:
			ok = ed25519.Verify(public, message, signature)
		case *ecdsa.PublicKey:
			ok = ecdsa.VerifyASN1(public, sum[:], signature)
		case *rsa.PublicKey:
			ok = rsa.VerifyPKCS1v15(public, crypto.SHA256, sum[:], signature) == nil
		default:
			actual := sha256.Sum256(signature)
			ok = subtle.ConstantTimeCompare(actual[:], sum[:]) == 1
		}
		if ok {
			return true
		}
	}
	return false
}
