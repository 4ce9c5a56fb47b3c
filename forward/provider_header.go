package forward

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-hookwell/hookwell/internal/catalog"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

// documentedNames lists, by scheme, the header names whose documented letter case
// the scheme's definition does not give.
var documentedNames = map[string]string{
	"bitbucket":  "X-Hook-UUID",
	"contentful": "X-Contentful-Timestamp",
	"eventgrid":  "aeg-event-type aeg-subscription-name aeg-delivery-count aeg-metadata-version aeg-data-version aeg-output-event-id",
	"gitea":      "X-GitHub-Delivery X-GitHub-Event X-GitHub-Event-Type",
	"github": "X-GitHub-Hook-ID X-GitHub-Hook-Installation-Target-ID X-GitHub-Hook-Installation-Target-Type " +
		"X-GitHub-Enterprise-Host X-GitHub-Enterprise-Version",
	"gitlab":      "X-Gitlab-Event-UUID X-Gitlab-Webhook-UUID",
	"hubspot":     "X-HubSpot-Signature X-HubSpot-Signature-Version",
	"revenuecat":  "X-RevenueCat-Webhook-Signature",
	"sentry":      "Request-ID",
	"sns":         "x-amz-sns-message-type x-amz-sns-message-id x-amz-sns-topic-arn x-amz-sns-subscription-arn",
	"woocommerce": "X-WC-Webhook-Source X-WC-Webhook-Resource X-WC-Webhook-Event X-WC-Webhook-ID X-WC-Webhook-Delivery-ID",
}

// standardNames are documented in lower case, for every scheme that is based on Standard Webhooks.
const standardNames = "webhook-id webhook-timestamp webhook-signature svix-id svix-timestamp svix-signature"

// buildHeaderCase returns the value of forwarder.headerCase. The received letter case is
// not available, since net/http canonicalizes names. source may be nil.
func buildHeaderCase(signer, source *scheme.Verifier, configured http.Header) map[string]string {
	var names []string
	for _, s := range []*scheme.Verifier{source, signer} {
		if s == nil {
			continue
		}
		names = slices.Concat(names, s.ListHeaderNames(), strings.Fields(documentedNames[s.Def.Name]))
		if s.Def.Name != "custom" && slices.Contains(s.Def.ListSignatureHeaders(), "Webhook-Timestamp") {
			names = append(names, strings.Fields(standardNames)...)
		}
	}
	for name := range configured {
		if name != http.CanonicalHeaderKey(name) { // Header.Add may have changed a canonical one
			names = append(names, name)
		}
	}
	headerCase := map[string]string{}
	for _, name := range names {
		canonical := http.CanonicalHeaderKey(name)
		headerCase[canonical] = name
		// net/http looks up these two by their canonical names.
		if name == canonical || canonical == "User-Agent" || canonical == headerIdempotencyKey {
			delete(headerCase, canonical)
		}
	}
	return headerCase
}

// applyHeaderCase renames the keys of header. HTTP/1 sends them as they are, and HTTP/2 in lower case.
func (f *forwarder) applyHeaderCase(header http.Header) {
	for canonical, name := range f.headerCase {
		if values, present := header[canonical]; present {
			delete(header, canonical)
			header[name] = values
		}
	}
}

// listSignatureHeaders returns the signature and timestamp headers of source or, if it is nil, of every built-in scheme.
func listSignatureHeaders(source *scheme.Verifier) map[string]bool {
	definitions := catalog.All()
	if source != nil {
		definitions = []scheme.Def{source.Def}
	}
	// These two repeat a timestamp outside the signed content.
	names := map[string]bool{"Linear-Timestamp": true, "Sentry-Hook-Timestamp": true}
	for _, definition := range definitions {
		for _, name := range definition.ListSignatureHeaders() {
			names[http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-"))] = true
		}
	}
	return names
}

// isProviderSignature reports whether the header with a canonical name is part of the provider's signature.
func (f *forwarder) isProviderSignature(name string) bool {
	// Providers also send legacy signatures that no definition reads, such as X-Hub-Signature.
	return f.signatureHeaders[name] || strings.Contains(name, "Signature") ||
		// Svix's libraries prefer svix-* to the standard names.
		strings.HasPrefix(name, "Svix-") || strings.HasPrefix(name, "Webhook-")
}
