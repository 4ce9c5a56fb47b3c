package scheme

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Redact returns the header and query without credentials. It copies header only if it removes a value.
func (v *Verifier) Redact(header http.Header, query string) (http.Header, string) {
	copied := false
	removeHeader := func(name string) {
		if !copied {
			header, copied = maps.Clone(header), true
		}
		delete(header, name)
	}
	for _, f := range v.credentials {
		if _, present := header[f.name]; present && f.location == inHeader {
			removeHeader(f.name)
		}
		if f.location != inQuery || query == "" {
			continue
		}
		query = removeParam(query, f.name)
		// Proxies repeat the URL in headers such as X-Original-URL.
		for name, values := range header {
			if slices.ContainsFunc(values, func(v string) bool { return strings.Contains(v, "?"+f.name+"=") || strings.Contains(v, "&"+f.name+"=") }) {
				removeHeader(name)
			}
		}
	}
	return header, query
}

// RedactBody returns body as it is stored: without the secret, if the scheme puts it there.
// Dedupe keys must be computed from the original body.
func (v *Verifier) RedactBody(body []byte) []byte {
	if v.Def.RedactBody == nil {
		return body
	}
	return v.Def.RedactBody(body)
}
