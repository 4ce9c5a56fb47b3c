package diagnose

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	decoder "github.com/go-hookwell/hookwell/internal/body"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// maxReformatBytes limits the size of a body whose variants are tried. maxVariantBytes limits
// its size multiplied by its depth, for indenting, or by the number of URL variants.
const (
	maxReformatBytes = 2 << 20
	maxVariantBytes  = 32 << 20
)

// checkBodyVariants reverts the changes that editors, shells, proxies and JSON middleware make to a body.
func (c Case) checkBodyVariants() string {
	if len(c.Body) > maxReformatBytes || c.Source.Def.Algorithm.IsBearer() {
		return ""
	}
	const fix = " Verify the bytes exactly as they arrived, before any editor, shell or proxy rewrites them."
	body := c.Body
	lf := bytes.ReplaceAll(body, []byte("\r\n"), []byte("\n"))
	crlf := bytes.ReplaceAll(lf, []byte("\n"), []byte("\r\n"))
	trim := func(b []byte) []byte { return bytes.TrimRight(b, "\r\n") }
	switch {
	case c.isValidWithAnyBody(trim(body), bytes.TrimSuffix(body, []byte("\n"))):
		return "A newline was added to the end of the body after it was signed." + fix
	case c.isValidWithAnyBody(slices.Concat(body, []byte("\n")), slices.Concat(body, []byte("\r\n"))):
		return "The body lost its last newline after it was signed." + fix
	case c.isValidWithAnyBody(lf, trim(lf)):
		return "The body's line endings were changed from LF to CRLF after it was signed." + fix
	case c.isValidWithAnyBody(crlf, trim(crlf)):
		return "The body's line endings were changed from CRLF to LF after it was signed." + fix
	case c.isValidWithAnyBody(bytes.TrimPrefix(body, []byte("\uFEFF"))):
		return "A byte order mark was put before the body after it was signed." + fix
	case c.isValidWithAnyBody(listJSONFormats(body)...):
		return "The body was reformatted after it was signed: it is the same JSON with other white space or escapes. Verify the raw bytes, before anything parses and writes them again."
	}
	if decompressed, err := decoder.Decompress(c.Request.Header, body, maxReformatBytes); err == nil && c.isValidWithAnyBody(decompressed) {
		return "The body was compressed after it was signed, and this scheme verifies the bytes as they arrive. Turn off compression at the sender or proxy, or set signs_decoded_body in a custom scheme."
	}
	if form, err := url.ParseQuery(string(body)); err == nil && form.Has("payload") && c.isValidWithAnyBody([]byte(form.Get("payload"))) {
		return "The sender signed the JSON inside the form, where this scheme signs the raw body. Have it send application/json."
	}
	return ""
}

func (c Case) isValidWithAnyBody(bodies ...[]byte) bool {
	return slices.ContainsFunc(bodies, func(body []byte) bool {
		return !bytes.Equal(body, c.Body) && isSignatureValid(c.Source, c.Request, body)
	})
}

// listJSONFormats returns body in the output formats of common JSON encoders.
func listJSONFormats(body []byte) [][]byte {
	var compact, escaped bytes.Buffer
	if json.Compact(&compact, body) != nil {
		return nil
	}
	compactJSON := compact.Bytes()
	json.HTMLEscape(&escaped, compactJSON)
	spaced, depth := addSeparatorSpaces(compactJSON)
	out := [][]byte{
		compactJSON, spaced, escaped.Bytes(),
		[]byte(strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&", `\/`, "/").Replace(compact.String())),
		bytes.ReplaceAll(compactJSON, []byte("/"), []byte(`\/`)),
	}
	for _, indent := range []string{"  ", "    ", "\t"} {
		var b bytes.Buffer
		if len(compactJSON)*depth <= maxVariantBytes && json.Indent(&b, compactJSON, "", indent) == nil {
			out = append(out, b.Bytes())
		}
	}
	for _, layout := range out {
		out = append(out, slices.Concat(layout, []byte("\n")))
	}
	return out
}

// addSeparatorSpaces puts a space after each comma and colon of compact JSON, as Python
// does, and returns its maximum nesting depth.
func addSeparatorSpaces(compactJSON []byte) (out []byte, maxDepth int) {
	depth, quoted, escaped := 0, false, false
	for _, b := range compactJSON {
		switch out = append(out, b); {
		case escaped:
			escaped = false
		case b == '\\':
			escaped = true
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == ',' || b == ':':
			out = append(out, ' ')
		case b == '{' || b == '[':
			depth++
			maxDepth = max(maxDepth, depth)
		case b == '}' || b == ']':
			depth--
		}
	}
	return out, maxDepth
}

// checkURLVariants tries other URLs that the sender may have signed. Some come from
// untrusted request headers, so a match produces only a hint.
func (c Case) checkURLVariants() string {
	configured, err := url.Parse(c.Source.URL)
	if err != nil || !c.Source.Def.NeedsURL || c.Request.URL == nil {
		return ""
	}
	type candidate struct{ value, difference string }
	header := c.Request.Header
	host := configured.Hostname()
	schemes := []candidate{{configured.Scheme, ""}, {"https", "it starts with https"}, {"http", "it starts with http"}}
	hosts := []candidate{
		{configured.Host, ""}, {host, "it has no port"}, {"www." + configured.Host, "its host starts with www"},
		{strings.TrimPrefix(configured.Host, "www."), "its host has no www"},
		{header.Get("X-Forwarded-Host"), "its host is the one in X-Forwarded-Host"}, {c.Request.Host, "its host is the one in the Host header"},
	}
	paths := []candidate{
		{configured.Path, ""}, {configured.Path + "/", "it ends in a slash"}, {strings.TrimSuffix(configured.Path, "/"), "it has no slash at the end"},
		{c.Request.URL.Path, "its path is the request's own"},
		{header.Get("X-Forwarded-Prefix") + configured.Path, "its path starts with the one in X-Forwarded-Prefix"},
	}
	tried := map[string]bool{configured.String(): true}
	for _, p := range paths {
		for _, h := range hosts {
			for _, s := range schemes {
				u := (&url.URL{Scheme: s.value, Host: h.value, Path: p.value, RawQuery: configured.RawQuery}).String()
				if tried[u] || len(tried)*len(c.Body) > maxVariantBytes {
					continue
				}
				if tried[u] = true; c.isValidWithConfig(func(_ *scheme.Def, config *scheme.Config) { config.URL = u }) {
					differences := slices.DeleteFunc([]string{s.difference, h.difference, p.difference}, func(d string) bool { return d == "" })
					return "The secret is correct, but the sender signed another URL than the configured one: " + strings.Join(differences, ", and ") +
						". A proxy can rewrite the URL, so set the public URL to exactly what is registered with the sender."
				}
			}
		}
	}
	return ""
}
