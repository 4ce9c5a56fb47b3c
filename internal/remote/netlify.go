package remote

import (
	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// NewNetlify returns an authenticator for a JWT that contains the body's digest.
func NewNetlify(*scheme.Verifier) (scheme.Authenticator, error) {
	return jwtAuthenticator{
		algorithm: jose.HS256,
		validateClaims: func(r *scheme.Request, claims gjson.Result) error {
			if claims.Get("iss").Str != "netlify" {
				return scheme.NewFailure(scheme.SignatureMalformed, "the token's iss claim is not netlify")
			}
			return validateBodyDigest(r, claims.Get("sha256"))
		},
		buildClaims: func(r *scheme.Request) map[string]any {
			return map[string]any{"iss": "netlify", "sha256": r.BodyDigest()}
		},
	}, nil
}
