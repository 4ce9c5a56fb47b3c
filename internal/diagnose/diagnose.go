// Package diagnose explains why a request was rejected. It reverts one likely
// mistake at a time and verifies the signature again, so most hints are confirmed.
// No hint contains a secret or request data.
package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// Case is a rejected request.
type Case struct {
	Source  *scheme.Verifier
	Request *http.Request
	Body    []byte
	Reason  string
	Peers   []Peer
	Catalog []scheme.Def
}

// Peer is another source of the same receiver.
type Peer struct {
	Name   string
	Source *scheme.Verifier
}

// Hint returns the likely cause and its fix, or "" if it has nothing to add to c.Reason.
func (c Case) Hint() string {
	var checks []func() string
	switch c.Reason {
	case scheme.SignatureMismatch:
		checks = append(checks, c.checkPeerSecrets, c.checkSecretEncodings, c.checkURLVariants, c.checkBodyVariants, c.checkSignatureFormats, c.checkOtherSchemes, c.checkSecretPrefixes, c.getFallbackHint)
	case scheme.SignatureMissing, scheme.SignatureMalformed, scheme.TimeInvalid:
		checks = append(checks, c.checkPeerSecrets, c.checkSignatureFormats, c.checkOtherSchemes, c.checkOtherHeaders, c.checkOtherSchemeHeaders)
	}
	for _, check := range checks {
		if hint := check(); hint != "" {
			return hint
		}
	}
	return ""
}

// isSignatureValid reports whether verifier accepts the signature, ignoring its age.
func isSignatureValid(verifier *scheme.Verifier, r *http.Request, body []byte) bool {
	if verifier.Def.Secret.Optional {
		return false // diagnosis must never fetch a key
	}
	err := verifier.Verify(r, body, false, new(scheme.Result))
	failure, _ := errors.AsType[*scheme.Failure](err)
	return err == nil || failure != nil && (failure.Reason == scheme.TimeTooOld || failure.Reason == scheme.TimeInFuture)
}

// isValidWithConfig reports whether the signature is valid after change is applied to the source's settings.
func (c Case) isValidWithConfig(change func(*scheme.Def, *scheme.Config)) bool {
	def, config := c.Source.Def, c.Source.Config
	change(&def, &config)
	verifier, err := scheme.New(def, config)
	return err == nil && isSignatureValid(verifier, c.Request, c.Body)
}

func (c Case) checkPeerSecrets() string {
	for _, peer := range c.Peers {
		if isSignatureValid(peer.Source, c.Request, c.Body) || c.isValidWithConfig(func(_ *scheme.Def, config *scheme.Config) { config.Secrets = peer.Source.Secrets }) {
			return fmt.Sprintf("The request was signed with the secret of another source, %q. Point the sender at that source's path, or give this source that secret.", peer.Name)
		}
	}
	return ""
}

// checkSecretEncodings tries other decodings of each secret.
func (c Case) checkSecretEncodings() string {
	if c.Source.Def.Algorithm.IsAsymmetric() {
		return ""
	}
	decoded := func(encoding scheme.Encoding) func(string) []byte {
		return func(secret string) []byte {
			if key, err := encoding.Decode(nil, trimSecretPrefix(secret)); err == nil {
				return key
			}
			return nil
		}
	}
	const custom = " Fix the sender if it is yours, or else describe it as a custom scheme with "
	for _, variant := range []struct {
		key  func(string) []byte
		hint string
	}{
		{func(s string) []byte { return []byte(s) }, "The sender uses the secret's whole text as the key, where this scheme decodes it." + custom + "secret_encoding: text."},
		{func(s string) []byte { return []byte(strings.Trim(s, `"'`)) }, "The configured secret has quotes around it, and the sender's has none. Remove the quotes."},
		{func(s string) []byte { return []byte(s + "\n") }, "The sender's copy of the secret ends in a newline. Enter it again at the sender, without one."},
		{func(s string) []byte { return []byte(trimSecretPrefix(s)) }, "The sender's key is the secret's text without its prefix, not decoded. Give the sender the whole secret, or this source the same part of it."},
		{func(s string) []byte { return []byte(c.Source.Def.Secret.Prefix + s) }, "The configured secret lacks its prefix, " + c.Source.Def.Secret.Prefix + ". Copy the complete value."},
		{decoded(scheme.Base64), "The sender decodes the secret from base64 to get the key, and this scheme does not. If only your copy is encoded, configure the decoded text." + custom + "secret_encoding: base64."},
		{decoded(scheme.Hex), "The sender decodes the secret from hex to get the key, and this scheme does not." + custom + "secret_encoding: hex."},
		{func(s string) []byte { return []byte(scheme.Base64.Encode([]byte(s))) }, "The configured secret was decoded from base64, but the sender uses it as it is shown. Configure it undecoded."},
	} {
		for _, secret := range c.Source.Secrets {
			if c.isValidWithConfig(func(d *scheme.Def, config *scheme.Config) {
				config.Secrets = []string{secret}
				d.Secret.Decode = func(s string) ([][]byte, error) { return [][]byte{variant.key(s)}, nil }
			}) {
				return variant.hint
			}
		}
	}
	return ""
}

func trimSecretPrefix(secret string) string {
	if _, rest, ok := strings.Cut(secret, "_"); ok {
		return rest
	}
	return secret
}

// checkSignatureFormats tries other hashes and encodings, and a bare signature.
func (c Case) checkSignatureFormats() string {
	configured := c.Source.Def
	if configured.Algorithm.IsBearer() || configured.Algorithm.IsAsymmetric() || configured.Custom != nil {
		return ""
	}
	formats := []string{configured.Format}
	if configured.Separator == "" {
		formats = append(formats, "{sig}", "sha256={sig}")
	}
	for _, format := range formats {
		for _, algorithm := range []scheme.Algorithm{scheme.HMACSHA256, scheme.HMACSHA1, scheme.HMACSHA512} {
			for _, encoding := range []scheme.Encoding{scheme.Hex, scheme.Base64, scheme.Base64URL} {
				same := format == configured.Format && algorithm == configured.Algorithm && encoding == configured.Encoding
				if !same && c.isValidWithConfig(func(d *scheme.Def, _ *scheme.Config) { d.Format, d.Algorithm, d.Encoding = format, algorithm, encoding }) {
					return fmt.Sprintf("The secret is correct, but the signature is %s in %s, written as %s. Fix the sender if it is yours, or else describe it as a custom scheme with that algorithm, encoding and format.", algorithm, encoding, format)
				}
			}
		}
	}
	return ""
}

// findSchemesByHeader returns the other definitions whose signature header the request has.
func (c Case) findSchemesByHeader() (defs []scheme.Def) {
	for _, d := range c.Catalog {
		name := getSignatureHeader(d)
		if name != "" && name != "Authorization" && c.Request.Header.Get(name) != "" && (d.Name != c.Source.Def.Name || d.Mode != c.Source.Def.Mode) {
			defs = append(defs, d)
		}
	}
	return defs
}

func getSignatureHeader(d scheme.Def) string {
	first, _, _ := strings.Cut(d.Signature, "|")
	if name, ok := strings.CutPrefix(first, "header."); ok {
		return strings.Replace(name, "{n}", "1", 1)
	}
	return ""
}

func (c Case) formatSchemeName(d scheme.Def) string {
	if i := slices.IndexFunc(c.Catalog, func(first scheme.Def) bool { return first.Name == d.Name }); c.Catalog[i].Mode != d.Mode || d.Name == c.Source.Def.Name {
		return d.Name + " with mode " + d.Mode
	}
	return d.Name
}

func (c Case) checkOtherSchemes() string {
	for _, other := range c.findSchemesByHeader() {
		if c.isValidWithConfig(func(d *scheme.Def, config *scheme.Config) { *d, config.Header, config.Options = other, "", nil }) {
			return fmt.Sprintf("The secret is correct, but the request has the headers and signature of another scheme. Set the source's scheme to %s.", c.formatSchemeName(other))
		}
	}
	return ""
}

func (c Case) checkOtherHeaders() string {
	const maxHeaders = 32
	tried := 0
	for name := range c.Request.Header {
		lower := strings.ToLower(name)
		if !strings.Contains(lower, "sig") && !strings.Contains(lower, "hmac") && !strings.Contains(lower, "token") {
			continue
		}
		if tried++; tried > maxHeaders {
			break
		}
		if c.isValidWithConfig(func(_ *scheme.Def, config *scheme.Config) { config.Header = name }) {
			// The name is untrusted input, so print it only if it is in the catalog.
			for _, d := range c.Catalog {
				if known := getSignatureHeader(d); strings.EqualFold(known, name) {
					return "The signature is valid, but it is in the header " + known + ". Set the source's header to that name."
				}
			}
			return "The signature is valid, but it is in a header of another name. Set the source's header to the name that the sender uses."
		}
	}
	return ""
}

func (c Case) checkOtherSchemeHeaders() string {
	var names []string
	for _, d := range c.findSchemesByHeader() {
		if !strings.EqualFold(getSignatureHeader(d), getSignatureHeader(c.Source.Def)) && len(names) < 3 {
			names = append(names, c.formatSchemeName(d))
		}
	}
	if names == nil || c.Reason != scheme.SignatureMissing {
		return ""
	}
	return fmt.Sprintf("The request lacks the signature of %s, but has the header of another scheme: %s. Change the source's scheme and secret, or point this sender at its own source.",
		c.Source.Def.Name, strings.Join(names, " or "))
}

// checkSecretPrefixes detects, by their published prefixes, credentials that are mistaken for a signing secret.
func (c Case) checkSecretPrefixes() string {
	configured := c.Source.Def.Secret.Prefix
	for i, secret := range c.Source.Secrets {
		hasAnyPrefix := func(prefixes ...string) bool {
			return slices.ContainsFunc(prefixes, func(p string) bool {
				return strings.HasPrefix(secret, p) && (configured == "" || !strings.HasPrefix(secret, configured[:min(3, len(configured))]))
			})
		}
		var kind string
		switch {
		case hasAnyPrefix("sk_", "rk_", "pk_", "sk-", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "xapp-", "shpat_", "SG.", "re_", "lin_api_", "pdl_live_", "pdl_sdbx_", "r8_"):
			kind = "an API key or access token"
		case hasAnyPrefix("we_"):
			kind = "the endpoint's ID"
		case hasAnyPrefix("v1,", "v1=", "sha256=", "t="):
			kind = "a signature, or has a signature's version before it"
		case hasAnyPrefix("${", "env:", "file:"):
			kind = "a reference that was never expanded"
		default:
			continue
		}
		return fmt.Sprintf("Secret %d looks like %s, not a signing secret. %s", i+1, kind, c.getSetupHint())
	}
	return ""
}

func (c Case) getSetupHint() string {
	return cmp.Or(c.Source.Def.Doc.Setup, "Copy the secret again from the sender's settings for this endpoint.")
}

// getFallbackHint lists the remaining causes when no single change makes the signature valid.
func (c Case) getFallbackHint() string {
	d := c.Source.Def
	switch {
	case d.Secret.Optional:
		return "The signature does not match the provider's key, so the request was modified in transit or is not from the provider."
	case d.Algorithm.IsBearer():
		return "The request's token is not one of the source's secrets. " + c.getSetupHint()
	case d.NeedsURL:
		return "Most likely the secret is not the sender's, or the public URL is not exactly the one registered with it. " + c.getSetupHint()
	}
	return "Most likely the secret is not the one that the sender signs with; otherwise the body was modified in transit. " + c.getSetupHint()
}
