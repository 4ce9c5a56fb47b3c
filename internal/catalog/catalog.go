// Package catalog contains the definition of every built-in scheme.
package catalog

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

const (
	mib = 1 << 20
	day = 24 * time.Hour
)

// fetchedKeysSetup ends the Doc.Setup of each scheme that needs no secret.
const fetchedKeysSetup = " Configure no secret, except in tests: a configured key replaces the provider's keys."

// mostUsed lists the schemes that are sorted first, in order. The rest are sorted by name.
const mostUsed = "standard stripe github shopify slack twilio sendgrid paypal meta gitlab discord sns paddle square " +
	"hubspot clerk resend mailgun zoom linear svix pubsub openai adyen razorpay telegram woocommerce bitbucket " +
	"jira lemonsqueezy postmark plaid appstore revenuecat twitch vercel sentry supabase notion calendly"

// All returns every definition, most used first. A scheme's default mode comes before its others.
// They are shared, and must not be changed.
func All() []scheme.Def { return getDefinitions() }

var getDefinitions = sync.OnceValue(buildDefinitions)

func buildDefinitions() []scheme.Def {
	var all []scheme.Def
	for _, define := range providers {
		all = append(all, define()...)
	}
	rank := map[string]int{}
	mostUsedNames := strings.Fields(mostUsed)
	for i, name := range mostUsedNames {
		rank[name] = i - len(mostUsedNames)
	}
	slices.SortStableFunc(all, func(a, b scheme.Def) int {
		return cmp.Or(cmp.Compare(rank[a.Name], rank[b.Name]), strings.Compare(a.Name, b.Name))
	})
	return all
}

// deriveMode returns a copy of d with the given Mode and Doc.Setup.
func deriveMode(d scheme.Def, mode, setup string) scheme.Def {
	d.Mode, d.Doc.Setup = mode, setup
	return d
}

// deriveTokenMode returns a mode of d in which the secret itself is sent in a field, and nothing is signed.
func deriveTokenMode(d scheme.Def, mode, field, setup string) scheme.Def {
	d = deriveMode(d, mode, setup)
	d.Algorithm, d.Signature, d.Secret = scheme.Token, field, scheme.Secret{}
	d.Format, d.Separator, d.MultiSignature, d.Encoding, d.Content, d.Time = "", "", 0, "", "", ""
	return d
}
