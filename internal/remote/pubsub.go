package remote

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

const (
	googleIssuer    = "accounts.google.com"
	googleKeySetURL = "https://www.googleapis.com/oauth2/v3/certs"
)

// NewPubSub returns an authenticator for Google's ID token, with the source's service account and audience.
func NewPubSub(verifier *scheme.Verifier) (scheme.Authenticator, error) {
	if verifier.URL == "" && verifier.Options["audience"] == "" {
		return nil, errors.New("the token's audience is the push endpoint: set the public URL, or the option audience")
	}
	cache := newKeyCache(verifier, "pubsub", func(ctx context.Context, _ string) (map[string]providerKey, error) {
		response, err := fetchURL(ctx, verifier.Client, googleKeySetURL, nil)
		if err != nil {
			return nil, err
		}
		return parseJWKs(gjson.GetBytes(response.body, "keys"))
	})
	cache.keySetLimiter = rate.NewLimiter(rate.Every(fetchInterval), fetchBurst)
	return jwtAuthenticator{
		keyCache:  cache,
		algorithm: jose.RS256,
		validateClaims: func(r *scheme.Request, claims gjson.Result) error {
			if issuer := claims.Get("iss").Str; issuer != googleIssuer && issuer != "https://"+googleIssuer {
				return scheme.NewFailure(scheme.SignatureMalformed, "the token's iss claim is not "+googleIssuer)
			}
			if !r.OptionContains("service_account", claims.Get("email").Str) || claims.Get("email_verified").Type != gjson.True {
				return scheme.NewFailure(scheme.WrongAccount, "the token's signature is valid, but email is unverified or does not match option service_account")
			}
			return cmp.Or(validateAudience(r, claims), validateLifetime(r, claims))
		},
		buildClaims: func(r *scheme.Request) map[string]any {
			return map[string]any{
				"iss": "https://" + googleIssuer, "aud": cmp.Or(r.FirstOption("audience"), r.URL()), "iat": r.Time.Unix(), "exp": r.Time.Add(time.Hour).Unix(),
				"email": r.FirstOption("service_account"), "email_verified": true,
			}
		},
	}, nil
}
