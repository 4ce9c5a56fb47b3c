package remote

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// jwtAuthenticator implements a scheme whose signature is a JWT in a header.
type jwtAuthenticator struct {
	// keyCache is nil if the scheme uses a shared secret.
	*keyCache
	algorithm jose.SignatureAlgorithm
	// validateClaims runs after the signature is verified.
	validateClaims func(r *scheme.Request, claims gjson.Result) error
	buildClaims    func(r *scheme.Request) map[string]any
}

var (
	errMalformedJWS = scheme.NewFailure(scheme.SignatureMalformed, "the signature is not a JWS with the scheme's algorithm")
	keyIDPattern    = regexp.MustCompile(`^[\w.-]{1,100}$`)
)

func (a jwtAuthenticator) Verify(r *scheme.Request) error {
	if len(r.Signatures) != 1 {
		return errMalformedJWS
	}
	token, err := jose.ParseSignedCompact(r.Signatures[0], []jose.SignatureAlgorithm{a.algorithm})
	if err != nil {
		return errMalformedJWS
	}
	keys, keyID := r.Verifier().Keys, token.Signatures[0].Header.KeyID
	if a.keyCache != nil {
		if !keyIDPattern.MatchString(keyID) {
			return errMalformedJWS
		}
		if keys, err = a.getKeys(r, keyID); err != nil {
			return err
		}
	}
	payload, err := verifyJWS(r, token, keys)
	if err != nil {
		return err
	}
	if err := a.validateClaims(r, gjson.ParseBytes(payload)); err != nil {
		return err
	}
	if a.keyCache != nil {
		a.markVerified(r.Context, keyID)
	}
	return nil
}

func (a jwtAuthenticator) Sign(r *scheme.Request, key *scheme.Key) error {
	payload, err := json.Marshal(a.buildClaims(r))
	if err != nil {
		return err
	}
	token, err := signJWS(a.algorithm, key, payload)
	if err != nil {
		return err
	}
	return r.WriteSignatures(token)
}

// verifyJWS returns the payload of a token that one of keys signed, and sets r.Key.
func verifyJWS(r *scheme.Request, token *jose.JSONWebSignature, keys []*scheme.Key) ([]byte, error) {
	for _, key := range keys {
		var verificationKey any = key.Public
		if key.Public == nil {
			verificationKey = padHMACKey(key)
		}
		if payload, err := token.Verify(verificationKey); err == nil {
			r.Key = key
			return payload, nil
		}
	}
	return nil, scheme.ErrMismatch
}

func signJWS(algorithm jose.SignatureAlgorithm, key *scheme.Key, payload []byte) (string, error) {
	var signingKey any = key.Private
	options := new(jose.SignerOptions).WithType("JWT")
	if key.Private == nil {
		signingKey = padHMACKey(key)
	} else {
		options.WithHeader("kid", key.ID)
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: signingKey}, options)
	if err != nil {
		return "", err
	}
	token, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return token.CompactSerialize()
}

// padHMACKey pads a key with zeros, as HMAC itself does, because go-jose rejects
// the short secrets that providers allow.
func padHMACKey(key *scheme.Key) []byte {
	return slices.Concat(key.Bytes, make([]byte, max(0, sha256.Size-len(key.Bytes))))
}

func validateBodyDigest(r *scheme.Request, claim gjson.Result) error {
	if claim.Str != r.BodyDigest() {
		return scheme.NewFailure(scheme.SignatureMismatch, "the token's signature is valid, but its digest claim does not match the body")
	}
	return nil
}

// validateLifetime checks a token that may be reused for many requests. Its iat is not
// the event's time, so it must not become Request.Time, which is part of a dedupe key.
func validateLifetime(r *scheme.Request, claims gjson.Result) error {
	issuedAt, hasIssuedAt := scheme.Seconds.Parse(claims.Get("iat").Raw)
	expiresAt, hasExpiresAt := scheme.Seconds.Parse(claims.Get("exp").Raw)
	now, tolerance := r.Now(), r.Verifier().Tolerance
	switch {
	case !hasIssuedAt || !hasExpiresAt:
		return scheme.NewFailure(scheme.TimeInvalid, "the token has no iat or exp claim")
	case now.Sub(expiresAt) > tolerance:
		return scheme.NewFailure(scheme.TimeTooOld, fmt.Sprintf("signed with a token whose exp is %s in the past; the tolerance is %s", now.Sub(expiresAt).Round(time.Second), tolerance))
	case issuedAt.Sub(now) > tolerance:
		return scheme.NewFailure(scheme.TimeInFuture, fmt.Sprintf("signed with a token whose iat is %s in the future; the tolerance is %s", issuedAt.Sub(now).Round(time.Second), tolerance))
	}
	return nil
}

// validateAudience requires aud to equal the audience option or, if that is unset, the public URL.
func validateAudience(r *scheme.Request, claims gjson.Result) error {
	for _, audience := range claims.Get("aud").Array() {
		if r.OptionContains("audience", audience.Str) || r.Option("audience") == "" && (audience.Str == r.Verifier().URL || audience.Str == r.URL()) {
			return nil
		}
	}
	return scheme.NewFailure(scheme.WrongAccount, "the token's signature is valid, but aud does not match the source's audience or public URL")
}

// parseJWKs parses one JWK or an array of them, and skips unsupported key types.
func parseJWKs(jwks gjson.Result) (map[string]providerKey, error) {
	keys := map[string]providerKey{}
	for _, item := range jwks.Array() {
		var jwk jose.JSONWebKey
		if json.Unmarshal([]byte(item.Raw), &jwk) == nil && jwk.IsPublic() {
			key := providerKey{publicKey: jwk.Key}
			if expiresAt, ok := scheme.Seconds.Parse(item.Get("expired_at").Raw); ok {
				key.expiresAt = expiresAt
			}
			keys[jwk.KeyID] = key
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("response body contains no public JWK")
	}
	return keys, nil
}
