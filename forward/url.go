package forward

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/placeholder"
	"github.com/go-hookwell/hookwell/internal/urlpath"
)

// parseURL parses an http or https URL. Errors are for field, start with description, and never quote rawURL.
func parseURL(field, description, rawURL string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(rawURL))
	switch {
	case placeholder.IsInURL(rawURL):
		return nil, &hookwell.ConfigError{Field: field, Err: fmt.Errorf("%s contains a placeholder, which would be sent literally: give the whole URL, which a configuration "+
			"file can take from env:NAME; to route by a field of the event, use one destination for each URL with a when filter; "+
			"write a literal { as %%7B and $ as %%24", description)}
	case err != nil || strings.Contains(u.RawQuery, " "): // err would quote the URL
		return nil, &hookwell.ConfigError{Field: field, Err: fmt.Errorf("%s is malformed: write it as http://host:port/path, with special characters percent-encoded", description)}
	case u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, &hookwell.ConfigError{Field: field, Err: fmt.Errorf("%s must start with http:// or https:// and a host", description)}
	}
	u.Fragment = ""
	return u, nil
}

func (f *forwarder) setTarget(c Config) (err error) {
	if f.target, err = parseURL("URL", "the URL", c.URL); err != nil || c.PublicURL == "" {
		return err
	}
	public, err := parseURL("PublicURL", "the public URL", c.PublicURL)
	if err != nil {
		return err
	}
	f.forwardedHeader.Set(headerForwardedProto, public.Scheme)
	return nil
}

// setSignedURL makes the signed URL equal to the one that the application reconstructs
// from the request, whether or not it trusts X-Forwarded-* headers.
func (f *forwarder) setSignedURL(c Config) (err error) {
	signsURL := !f.hasDestinationSecret && f.sourceScheme.Def.NeedsURL
	signed := f.target.Clone()
	if signsURL {
		signed.Host = cmp.Or(f.header.Get(headerForwardedHost), f.host)
		if proto := f.header.Get(headerForwardedProto); proto == "http" || proto == "https" {
			signed.Scheme = proto
		}
	}
	if c.SignURL != "" {
		if signed, err = parseURL("SignURL", "the URL to sign", c.SignURL); err != nil {
			return err
		}
		// The query that is signed must be the one that is sent.
		if signed.RawQuery != f.target.RawQuery {
			signed.RawQuery = strings.Trim(signed.RawQuery+"&"+f.target.RawQuery, "&")
		}
	}
	signed.User = nil
	f.signedURL = signed
	if !signsURL {
		return nil
	}
	if _, err := url.Parse(signed.String()); err != nil {
		return &hookwell.ConfigError{Field: "Header", Err: errors.New("the host in header Host or X-Forwarded-Host is not valid in a URL: correct it, or give the URL to sign")}
	}
	// Twilio's SDKs parse the URL, which turns an empty path into "/". Other SDKs use the text as configured.
	if signed.Path == "" && f.sourceScheme.Def.Name == "twilio" {
		signed.Path = "/"
	}
	f.forwardedHeader.Set(headerForwardedProto, signed.Scheme)
	if signed.Host != f.host {
		f.forwardedHeader.Set(headerForwardedHost, signed.Host)
	}
	return nil
}

var errInvalidPath = errors.New(`the event's path cannot be appended to the URL: it must start with "/", ` +
	`have valid percent-encoding, and contain no "." or ".." segment`)

// resolveURLs returns the URL to request and the URL to sign, each with escapedPath appended.
func (f *forwarder) resolveURLs(escapedPath string) (target *url.URL, signedURL string, err error) {
	if escapedPath == "" {
		return f.target, f.signedURL.String(), nil
	}
	path, err := url.PathUnescape(escapedPath)
	if err != nil || escapedPath[0] != '/' || urlpath.HasDotSegment(path) {
		return nil, "", errInvalidPath
	}
	return appendPath(f.target, escapedPath), appendPath(f.signedURL, escapedPath).String(), nil
}

// appendPath returns a copy of base with escapedPath appended. URL.JoinPath would also clean the path.
func appendPath(base *url.URL, escapedPath string) *url.URL {
	u := base.Clone()
	u.RawPath = strings.TrimSuffix(base.EscapedPath(), "/") + escapedPath
	u.Path, _ = url.PathUnescape(u.RawPath) // both parts are valid
	// An application could parse a request target that starts with "//" as a host.
	if joined := u.EscapedPath(); strings.HasPrefix(joined, "//") {
		u.RawPath = "/" + strings.TrimLeft(joined, "/")
		u.Path, _ = url.PathUnescape(u.RawPath)
	}
	return u
}
