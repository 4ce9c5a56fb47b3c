package catalog

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineContentful() []scheme.Def {
	return []scheme.Def{{
		Name:      "contentful",
		Signature: "header.X-Contentful-Signature", Time: "header." + contentfulTimeHeader, TimeUnit: scheme.Millis,
		Secret: scheme.Secret{Min: 64}, NeedsURL: true,
		// Contentful documents the key as unique only among very recent requests.
		ID: "header.X-Contentful-Idempotency-Key", Type: "header.X-Contentful-Topic", Identity: []string{"type", "body.sys.id", "body.sys.updatedAt"},
		Methods:       []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodGet, http.MethodDelete},
		MaxBody:       5 * mib,
		Hooks:         scheme.Hooks{Parts: buildContentfulParts, Prepare: prepareContentfulHeaders},
		Discriminator: []string{"body"},
		Doc: scheme.Doc{
			Title: "Contentful", Summary: "Contentful entries and assets", Setup: "Turn on request verification, and use the space's signing secret.",
			Signed:     "the method, path, query and body, and the headers that `X-Contentful-Signed-Headers` lists, including the timestamp",
			Link:       "https://github.com/contentful/node-apps-toolkit",
			Collisions: "The idempotency key can recur later, so the topic and the body are compared too. Two events merge only if the key recurs with a custom payload that is empty or constant.",
			Retries:    "No: a duplicate has the same key and, unconfirmed, the same body.",
			Forwarding: "`X-Contentful-Signed-Headers` omits headers that are not forwarded, such as credentials.",
		},
		Sample: scheme.Sample{Type: "ContentManagement.Entry.publish", Body: `{"sys":{"type":"Entry","id":"{{id}}"}}`},
	}}
}

const (
	contentfulListHeader = "x-contentful-signed-headers"
	contentfulTimeHeader = "x-contentful-timestamp"
)

// listContentfulHeaders returns the sorted names, from the signed list and extraNames, of the headers that r has.
func listContentfulHeaders(r *scheme.Request, extraNames ...string) []string {
	names := append(strings.Split(strings.ToLower(r.Header.Get(contentfulListHeader)), ","), extraNames...)
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return r.Header.Values(name) == nil })
}

// prepareContentfulHeaders removes from the signed list any header that was not stored, such as a credential.
func prepareContentfulHeaders(r *scheme.Request) error {
	r.Header.Set(contentfulListHeader, r.Header.Get(contentfulListHeader))
	r.Header.Set(contentfulListHeader, strings.Join(listContentfulHeaders(r, contentfulListHeader, contentfulTimeHeader, "x-contentful-topic"), ","))
	return nil
}

func buildContentfulParts(r *scheme.Request) ([]scheme.Part, error) {
	if len(r.Header.Get(contentfulListHeader)) > scheme.MaxSignatureLen {
		return nil, newMalformedError("X-Contentful-Signed-Headers is longer than " + strconv.Itoa(scheme.MaxSignatureLen) + " bytes")
	}
	headers := listContentfulHeaders(r)
	if !slices.Contains(headers, contentfulListHeader) || !slices.Contains(headers, contentfulTimeHeader) {
		return nil, newMalformedError("X-Contentful-Signed-Headers must list itself and X-Contentful-Timestamp")
	}
	for i, name := range headers {
		if len(r.Header.Values(name)) > 1 {
			return nil, scheme.NewFailure(scheme.HeaderRepeated, "a signed header was sent more than once")
		}
		headers[i] += ":" + strings.TrimSpace(r.Header.Get(name))
	}
	u, err := url.Parse(r.URL())
	if err != nil {
		return nil, err
	}
	path, query, _ := strings.Cut(u.RequestURI(), "?")
	if query != "" {
		path += "?" + percentEncode(query, unescapedInComponent)
	}
	head := r.Method + "\n" + percentEncode(path, unescapedInURI) + "\n" + strings.Join(headers, ";") + "\n"
	return newSinglePart(append([]byte(head), r.Body...)), nil
}
