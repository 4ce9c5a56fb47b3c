package remote

import (
	"cmp"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// NewMonday returns an authenticator for a short-lived JWT whose audience is the endpoint.
func NewMonday(*scheme.Verifier) (scheme.Authenticator, error) {
	return jwtAuthenticator{
		algorithm: jose.HS256,
		validateClaims: func(r *scheme.Request, claims gjson.Result) error {
			return cmp.Or(validateAudience(r, claims), validateLifetime(r, claims))
		},
		buildClaims: func(r *scheme.Request) map[string]any {
			return map[string]any{"aud": r.URL(), "iat": r.Time.Unix(), "exp": r.Time.Add(5 * time.Minute).Unix()}
		},
	}, nil
}
