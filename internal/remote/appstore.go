package remote

import (
	"cmp"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

const (
	// appleRootFingerprint is the SHA-256 fingerprint of Apple Root CA - G3, which expires in 2039.
	appleRootFingerprint = "63343abfb89a6a03ebb57e9b3f5fa7be7c4f5c756f3017b3a8c488c3653e9179"
	// Apple's root also issues developers' certificates. These extensions identify the App Store's.
	appleLeafOID         = "1.2.840.113635.100.6.11.1"
	appleIntermediateOID = "1.2.840.113635.100.6.2.1"
)

type appStoreAuthenticator struct{ rootFingerprint string }

// NewAppStore returns an authenticator for a JWS whose certificates chain to Apple's root.
func NewAppStore(verifier *scheme.Verifier) (scheme.Authenticator, error) {
	for name := range strings.SplitSeq(cmp.Or(verifier.Options["environment"], "Production"), ",") {
		if name = strings.TrimSpace(name); name != "Production" && name != "Sandbox" {
			return nil, errors.New("option environment must be Production, Sandbox, or both separated by a comma")
		}
	}
	return appStoreAuthenticator{appleRootFingerprint}, nil
}

func (a appStoreAuthenticator) Verify(r *scheme.Request) error {
	// Any field other than the JWS would be unsigned.
	unverified, ok := scheme.SignedPayload(r.Body)
	field, isUnique := scheme.LookupUnique(r.JSON("@this"), "signedPayload")
	if !ok || !isUnique {
		return scheme.NewFailure(scheme.SignatureMissing, "body field signedPayload is missing, or is not the only field")
	}
	compact := field.Str
	token, err := jose.ParseSignedCompact(compact, []jose.SignatureAlgorithm{jose.ES256})
	if err != nil {
		return errMalformedJWS
	}
	if r.Time, ok = scheme.Millis.Parse(gjson.GetBytes(unverified, "signedDate").Raw); !ok {
		return scheme.NewFailure(scheme.TimeInvalid, "the notification has no signedDate")
	}
	keys := r.Verifier().Keys
	if len(keys) == 0 {
		leaf := a.verifyChain(compact, r.Time)
		if leaf == nil {
			return scheme.NewFailure(scheme.SignatureMismatch, "x5c is not a valid App Store certificate chain")
		}
		keys = []*scheme.Key{{Public: leaf.PublicKey}}
	}
	if r.Payload, err = verifyJWS(r, token, keys); err != nil {
		return err
	}
	return validateApp(r)
}

// verifyChain returns the signing certificate, or nil if x5c was not a valid App Store chain at signedAt.
func (a appStoreAuthenticator) verifyChain(compact string, signedAt time.Time) *x509.Certificate {
	encoded, _, _ := strings.Cut(compact, ".")
	header, _ := scheme.Base64URL.Decode(nil, encoded)
	x5c := gjson.GetBytes(header, "x5c").Array()
	if len(x5c) != 3 {
		return nil
	}
	var chain []*x509.Certificate
	for _, item := range x5c {
		der, _ := scheme.Base64.Decode(nil, item.Str)
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil
		}
		chain = append(chain, certificate)
	}
	if scheme.Hex.Encode(computeDigest(crypto.SHA256, chain[2].Raw)) != a.rootFingerprint || !hasExtension(chain[0], appleLeafOID) || !hasExtension(chain[1], appleIntermediateOID) {
		return nil
	}
	// Verify from the root down, so that an unverified key from the request is never used.
	if chain[1].CheckSignatureFrom(chain[2]) != nil || chain[0].CheckSignatureFrom(chain[1]) != nil {
		return nil
	}
	if slices.ContainsFunc(chain, func(c *x509.Certificate) bool { return signedAt.Before(c.NotBefore) || signedAt.After(c.NotAfter) }) {
		return nil
	}
	return chain[0]
}

func hasExtension(c *x509.Certificate, oid string) bool {
	return slices.ContainsFunc(c.Extensions, func(e pkix.Extension) bool { return e.Id.String() == oid })
}

func validateApp(r *scheme.Request) error {
	var app gjson.Result
	for _, name := range []string{"data", "summary", "externalPurchaseToken", "appData"} {
		if app = r.JSON(name); app.IsObject() {
			break
		}
	}
	environment := app.Get("environment").Str
	if id := app.Get("externalPurchaseId"); strings.HasPrefix(id.Str, "SANDBOX") {
		environment = "Sandbox"
	} else if id.Exists() {
		environment = "Production"
	}
	switch {
	case !r.OptionContains("bundle_id", app.Get("bundleId").Str):
		return scheme.NewFailure(scheme.WrongAccount, "the signature is valid, but bundleId does not match option bundle_id")
	case !r.OptionContains("environment", environment) && (r.Option("environment") != "" || environment != "Production"):
		return scheme.NewFailure(scheme.WrongAccount, "the signature is valid, but environment does not match option environment")
	case environment == "Production" && r.Option("app_id") != "" && !r.OptionContains("app_id", app.Get("appAppleId").Raw):
		return scheme.NewFailure(scheme.WrongAccount, "the signature is valid, but appAppleId does not match option app_id")
	}
	return nil
}

// Sign accepts a notification as plain JSON or already signed.
func (appStoreAuthenticator) Sign(r *scheme.Request, key *scheme.Key) error {
	if payload, ok := scheme.SignedPayload(r.Body); ok {
		r.SetBody(payload)
	}
	if !gjson.ParseBytes(r.Body).IsObject() {
		return errors.New("the body must be a notification, as a JSON object")
	}
	if err := r.SetJSON("signedDate", r.Time.UnixMilli()); err != nil {
		return err
	}
	token, err := signJWS(jose.ES256, key, r.Body)
	r.SetBody([]byte(`{"signedPayload":"` + token + `"}`))
	return err
}
