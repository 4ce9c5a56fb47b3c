package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineSvix() []scheme.Def {
	svix := deriveDef(newStandardDef(), "svix", "Svix", "Any sender that delivers through Svix", standardSetup)
	svix.Signature = "header.Svix-Signature|header.Webhook-Signature"
	svix.Time = "header.Svix-Timestamp|header.Webhook-Timestamp"
	svix.ID = "header.Svix-Id|header.Webhook-Id"
	svix.Doc.Collisions = "No: each message has its own signed ID. Two endpoints that receive one message get the same ID, so give each its own source."
	svix.Doc.Retries = "No: every attempt has the same message ID."
	svix.Doc.Forwarding = "A request that arrived with `Webhook-*` header names is forwarded with both those and the `Svix-*` names."
	return []scheme.Def{svix}
}
