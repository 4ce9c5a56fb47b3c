package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineDocusign() []scheme.Def {
	return []scheme.Def{{
		Name:      "docusign",
		Signature: "header.X-DocuSign-Signature-{n}", MultiSignature: scheme.InEachHeader, Encoding: scheme.Base64,
		ID: "body.data.envelopeId", IDAdded: true, Identity: []string{"type", "body.generatedDateTime"},
		Type: "body.event", MaxBody: 50 * mib, // a body may embed the documents
		Hooks:         scheme.Hooks{Describe: requireEventTime("generatedDateTime")},
		Discriminator: []string{"body.configurationId", "body.data.accountId", "body.data.recipientId"},
		Doc: scheme.Doc{
			Title: "Docusign", Summary: "Docusign Connect", Setup: "Use a Connect key as it is shown, and turn on the HMAC signature.",
			Collisions: "No: an envelope's events differ in type, `generatedDateTime`, recipient or Connect configuration, and all four are compared.",
			Retries:    "Yes, for XML and legacy JSON bodies, which have no `generatedDateTime`. Other retries change `retryCount`, which is ignored, and keep that time (unconfirmed).",
		},
		Sample: scheme.Sample{Type: "envelope-completed", Body: `{"event":"{{type}}","generatedDateTime":"{{time}}","data":{"envelopeId":"{{id}}"}}`},
	}}
}
