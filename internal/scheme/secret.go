package scheme

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

func computeFingerprint(secret []byte) string {
	sum := sha256.Sum256(append([]byte("hookwell secret id\x00"), secret...))
	return Hex.Encode(sum[:4])
}

// parseSecret decodes secret into its candidate keys. Errors never contain the secret.
func (d *Def) parseSecret(secret string) ([]*Key, error) {
	if secret == "" {
		return nil, errors.New("is empty")
	}
	if d.Algorithm.IsAsymmetric() {
		key, err := d.parseKeyPair(secret)
		return []*Key{key}, err
	}
	if d.Algorithm == Basic && !strings.Contains(secret, ":") {
		return nil, errors.New("must have the form user:password")
	}
	decode := d.Secret.Decode
	if decode == nil {
		decode = d.Secret.DecodeKeys
	}
	candidates, err := decode(secret)
	if err != nil {
		return nil, err
	}
	var keys []*Key
	for i, b := range candidates {
		if len(b) == 0 {
			return nil, errors.New("decodes to an empty key")
		}
		keys = append(keys, &Key{ID: computeFingerprint([]byte(secret)), Bytes: b, algorithm: d.Algorithm, isAlternate: i > 0})
	}
	return keys, nil
}

// DecodeKeys decodes secret according to Prefix, Encoding and Min.
func (s Secret) DecodeKeys(secret string) ([][]byte, error) {
	minSize := cmp.Or(s.Min, 16)
	if s.Encoding == "" || s.Encoding == Text {
		if len(secret) < minSize || secret == s.Prefix {
			return nil, fmt.Errorf("is too short: it needs %d characters or more", minSize)
		}
		return [][]byte{[]byte(secret)}, nil
	}
	// The libraries of Standard Webhooks accept a secret without its prefix.
	rest, hasPrefix := strings.CutPrefix(secret, s.Prefix)
	key, err := s.Encoding.Decode(nil, rest)
	if err != nil && !hasPrefix {
		return nil, fmt.Errorf("must start with %s, with nothing before that, or be only the %s that follows it", s.Prefix, s.Encoding)
	}
	if err != nil {
		return nil, fmt.Errorf("is not valid %s: copy the complete value, without quotes", s.Encoding)
	}
	if len(key) < minSize {
		return nil, fmt.Errorf("is too short: it needs %s of %d bytes or more", s.Encoding, minSize)
	}
	return [][]byte{key}, nil
}

// parseKeyPair reads a public key in the provider's form or as PEM, or a private
// key as PKCS #8 in PEM or base64.
func (d *Def) parseKeyPair(secret string) (*Key, error) {
	var parsed any
	if block, _ := pem.Decode([]byte(secret)); block != nil {
		parsed = parseDER(block.Bytes)
	} else if der, err := Base64.Decode(nil, secret); err == nil {
		parsed = parseDER(der)
	}
	if parsed == nil {
		raw, err := cmp.Or(d.Secret.Encoding, Base64).Decode(nil, strings.TrimPrefix(secret, d.Secret.Prefix))
		if parsed = parseDER(raw); parsed == nil && err == nil && len(raw) == ed25519.PublicKeySize {
			parsed = ed25519.PublicKey(raw)
		}
	}
	key := &Key{Public: parsed, algorithm: d.Algorithm}
	if private, ok := parsed.(crypto.Signer); ok {
		key.Private, key.Public = private, private.Public()
	}
	var isValid bool
	switch public := key.Public.(type) {
	case ed25519.PublicKey:
		// The all-zero key is a usual placeholder, and anyone can sign for it.
		isValid = d.Algorithm == Ed25519 && !public.Equal(make(ed25519.PublicKey, len(public)))
	case *ecdsa.PublicKey:
		isValid = d.Algorithm == ECDSASHA256
	case *rsa.PublicKey:
		isValid = d.Algorithm == RSASHA256 && public.N.BitLen() >= 2048
	}
	der, err := x509.MarshalPKIXPublicKey(key.Public)
	if !isValid || err != nil {
		return nil, fmt.Errorf("is not a key for %s: configure the sender's public key, as %s or PEM", d.Algorithm, cmp.Or(d.Secret.Encoding, Base64))
	}
	key.ID = computeFingerprint(der)
	return key, nil
}

func parseDER(der []byte) any {
	if key, err := x509.ParsePKIXPublicKey(der); err == nil {
		return key
	}
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key
	}
	if certificate, err := x509.ParseCertificate(der); err == nil {
		return certificate.PublicKey
	}
	return nil
}

// GenerateSecret returns a sender's secret, which signs and verifies, and the matching
// secret for a receiver. They differ only for a public-key algorithm.
func (d Def) GenerateSecret() (signing, verifying string, err error) {
	if d.Algorithm.IsAsymmetric() {
		return d.generateKeyPair()
	}
	random := make([]byte, max(32, d.Secret.Min))
	rand.Read(random)
	switch {
	case d.Secret.Generate != nil:
		signing = d.Secret.Generate()
	case d.Algorithm == Basic:
		signing = "hookwell:" + Hex.Encode(random)
	case d.Secret.Encoding == "" || d.Secret.Encoding == Text:
		signing = d.Secret.Prefix + Hex.Encode(random[:max(16, (d.Secret.Min+1)/2)])
	default:
		signing = d.Secret.Prefix + d.Secret.Encoding.Encode(random)
	}
	return signing, signing, nil
}

func (d *Def) generateKeyPair() (signing, verifying string, err error) {
	var key crypto.Signer
	switch d.Algorithm {
	case Ed25519:
		_, key, err = ed25519.GenerateKey(nil)
	case ECDSASHA256:
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	default:
		key, err = rsa.GenerateKey(rand.Reader, 2048)
	}
	if err != nil {
		return "", "", err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return "", "", err
	}
	public, raw := key.Public().(ed25519.PublicKey)
	if !raw {
		public, err = x509.MarshalPKIXPublicKey(key.Public())
	}
	return Base64.Encode(private), d.Secret.Prefix + cmp.Or(d.Secret.Encoding, Base64).Encode(public), err
}
