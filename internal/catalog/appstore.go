package catalog

import (
	"github.com/go-hookwell/hookwell/internal/remote"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineAppStore() []scheme.Def {
	return []scheme.Def{{
		Name: "appstore", Algorithm: scheme.ECDSASHA256, Secret: scheme.Secret{Optional: true}, Hooks: scheme.Hooks{Custom: remote.NewAppStore},
		MaxRetryAge: scheme.Forever,
		Options: []scheme.Option{
			{Name: "bundle_id", Required: true, Example: "com.example.app", Doc: "the apps to accept, separated by commas"},
			{Name: "environment", Example: "Production", Doc: "Production (the default), Sandbox, or both separated by a comma"},
			{Name: "app_id", Example: "1234567890", Doc: "the app's Apple ID, which is then checked in production"},
		},
		ID: "body.notificationUUID", Type: "body.notificationType",
		Discriminator: []string{
			"type", "body.subtype",
			"body.data.bundleId|body.summary.bundleId|body.externalPurchaseToken.bundleId|body.appData.bundleId",
			"body.data.environment|body.summary.environment|body.appData.environment",
		},
		Doc: scheme.Doc{
			Title: "App Store", Summary: "App Store Server Notifications, version 2",
			Setup:      "Set `bundle_id` to the app's bundle ID." + fetchedKeysSetup,
			Signed:     "the whole notification and its date, as an ES256 JWS whose certificates chain to Apple Root CA - G3",
			Notes:      "Filters and typed handlers see the notification inside the JWS. Certificates are validated at `signedDate`, and revocation is not checked.",
			Collisions: "No. `notificationUUID` is unique to a notification, and the discriminator contains its type, subtype, bundle ID and environment.",
			Retries:    "No. A retry keeps `notificationUUID`, and `signedDate` is not part of the key.",
			Forwarding: "Only Apple has the signing key, so a URL destination needs its own `secret`. The body is Apple's unchanged JWS, so Apple's library accepts it: with online checks, until its certificate expires.",
			Checked:    "the source of app-store-server-library-node", Link: "https://github.com/apple/app-store-server-library-node",
		},
		Sample: scheme.Sample{
			Type: "DID_RENEW",
			Body: `{"notificationType":"{{type}}","notificationUUID":"{{id}}","version":"2.0","signedDate":{{unix}}000,"data":{"appAppleId":{{option.app_id}},"bundleId":"{{option.bundle_id}}","environment":"{{option.environment}}","status":1}}`,
		},
	}}
}
