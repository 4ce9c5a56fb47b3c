package forward

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-hookwell/hookwell"
)

// minSecretLength prevents short, common words from being redacted from every response.
const minSecretLength = 6

// listConfiguredSecrets returns the values that may be secret in the destination's URL and headers.
func listConfiguredSecrets(u *url.URL, header http.Header) []string {
	password, _ := u.User.Password()
	secrets := []string{password, u.Path, u.EscapedPath(), u.RawQuery}
	for segment := range strings.SplitSeq(u.Path, "/") {
		if len(segment) >= 2*minSecretLength { // a token rather than a word
			secrets = append(secrets, segment)
		}
	}
	for _, values := range u.Query() {
		secrets = append(secrets, values...)
	}
	for _, values := range header {
		for _, value := range values {
			secrets = append(secrets, trimAuthScheme(value))
		}
	}
	return secrets
}

// trimAuthScheme removes a leading authentication scheme such as Bearer.
func trimAuthScheme(value string) string { return value[strings.IndexByte(value, ' ')+1:] }

// redactSecrets replaces the secrets in text from the destination, since error pages
// often echo the request. unsigned is the event as it was before r was signed.
func (f *forwarder) redactSecrets(text []byte, r *http.Request, unsigned hookwell.Event) []byte {
	if len(text) < minSecretLength {
		return text
	}
	var found []string
	collectIfPresent := func(secret string) {
		if len(secret) >= minSecretLength && bytes.Contains(text, []byte(secret)) {
			found = append(found, secret)
		}
	}
	for _, secret := range f.secrets {
		collectIfPresent(secret)
	}
	// A value that signing changed is a signature or the source's token.
	for name, values := range r.Header {
		if !slices.Equal(values, unsigned.Header[http.CanonicalHeaderKey(name)]) && len(values) > 0 && values[0] != unsigned.ID {
			collectIfPresent(trimAuthScheme(values[0]))
		}
	}
	for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
		if _, value, _ := strings.Cut(pair, "="); !strings.Contains(unsigned.Query, pair) {
			collectIfPresent(value)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range found {
		text = bytes.ReplaceAll(text, []byte(secret), []byte("[hidden]"))
	}
	return text
}

// wrapTransportError adds the host to err and redacts it, since it may quote a malformed response.
func (f *forwarder) wrapTransportError(err error, r *http.Request, unsigned hookwell.Event) error {
	text := f.redactSecrets([]byte(err.Error()), r, unsigned)
	return redactedError{fmt.Sprintf("no response from %s: %s", f.target.Host, text), err}
}

type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }
