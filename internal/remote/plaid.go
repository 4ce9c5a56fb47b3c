package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// plaidAuthenticator also requires a token in the URL, because Plaid's JWT does not identify the customer.
type plaidAuthenticator struct{ jwtAuthenticator }

// NewPlaid returns an authenticator for a JWT that contains the body's digest, with a key from Plaid's API.
func NewPlaid(verifier *scheme.Verifier) (scheme.Authenticator, error) {
	options := verifier.Options
	environment := cmp.Or(options["environment"], "production")
	switch {
	case environment != "production" && environment != "sandbox":
		return nil, errors.New("option environment must be production or sandbox")
	case len(options["url_token"]) < 16:
		return nil, errors.New("option url_token must have at least 16 characters")
	case len(verifier.Keys) == 0 && (options["client_id"] == "" || options["api_secret"] == ""):
		return nil, errors.New("options client_id and api_secret are required to fetch Plaid's keys")
	}
	return plaidAuthenticator{jwtAuthenticator{
		keyCache: newKeyCache(verifier, "plaid/"+environment, func(ctx context.Context, keyID string) (map[string]providerKey, error) {
			requestBody, _ := json.Marshal(map[string]string{"client_id": options["client_id"], "secret": options["api_secret"], "key_id": keyID})
			response, err := fetchURL(ctx, verifier.Client, "https://"+environment+".plaid.com/webhook_verification_key/get", requestBody)
			if gjson.GetBytes(response.body, "error_code").Str == "INVALID_WEBHOOK_VERIFICATION_KEY_ID" {
				return nil, errUnknownKey
			} else if err != nil {
				return nil, err
			}
			return parseJWKs(gjson.GetBytes(response.body, "key"))
		}),
		algorithm: jose.ES256,
		validateClaims: func(r *scheme.Request, claims gjson.Result) error {
			var ok bool
			if r.Time, ok = scheme.Seconds.Parse(claims.Get("iat").Raw); !ok {
				return scheme.NewFailure(scheme.TimeInvalid, "the token has no iat claim")
			}
			return validateBodyDigest(r, claims.Get("request_body_sha256"))
		},
		buildClaims: func(r *scheme.Request) map[string]any {
			return map[string]any{"iat": r.Time.Unix(), "request_body_sha256": r.BodyDigest()}
		},
	}}, nil
}

func (a plaidAuthenticator) Verify(r *scheme.Request) error {
	if !r.HasToken("token", "url_token") {
		return scheme.NewFailure(scheme.WrongAccount, "query parameter token does not match option url_token")
	}
	return a.jwtAuthenticator.Verify(r)
}

func (a plaidAuthenticator) Sign(r *scheme.Request, key *scheme.Key) error {
	r.SetParam("token", r.Option("url_token"))
	return a.jwtAuthenticator.Sign(r, key)
}
