package catalog_test

import (
	"cmp"
	_ "embed"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

var update = flag.Bool("update", false, "rewrite docs/providers.md")

//go:embed testdata/providers.md
var referenceIntro string

// goSDKs verify the default mode's signatures in ../../conformance.
var goSDKs = map[string]string{
	"standard": "standard-webhooks", "stripe": "stripe-go", "github": "go-github", "twilio": "twilio-go", "sendgrid": "sendgrid-go",
	"paddle": "paddle-go-sdk", "svix": "svix-webhooks", "resend": "resend-go", "openai": "openai-go", "razorpay": "razorpay-go",
	"line": "line-bot-sdk-go", "pagerduty": "go-pagerduty", "buildkite": "go-buildkite",
}

// npmSDKs accepted and rejected the same requests as the default mode. Those requests are not in this repository.
var npmSDKs = map[string]string{
	"standard": "standardwebhooks@1.4.2", "svix": "svix@1.99.1", "stripe": "stripe@23.4.0", "github": "@octokit/webhooks-methods@6.0.0",
	"slack": "@slack/bolt@5.2.0", "twilio": "twilio@6.3.1", "sendgrid": "@sendgrid/eventwebhook@8.0.0", "discord": "discord-interactions@4.4.0",
	"shopify": "@shopify/shopify-api@13.1.0", "paddle": "@paddle/paddle-node-sdk@3.10.0", "square": "square@46.0.0", "linear": "@linear/sdk@104.2.0",
	"adyen": "@adyen/api-library@32.3.0", "razorpay": "razorpay@2.9.8", "gocardless": "gocardless-nodejs@10.1.2", "hubspot": "@hubspot/api-client@13.5.0",
	"mux": "@mux/mux-node@15.3.0", "workos": "@workos-inc/node@12.3.0", "line": "@line/bot-sdk@11.0.0", "openai": "openai@6.49.0",
	"polar": "@polar-sh/sdk@1.0.1", "replicate": "replicate@1.4.0", "coinbase": "coinbase-commerce-node@1.0.4", "telnyx": "telnyx@7.24.0",
	"resend": "resend@6.45.0", "clerk": "@clerk/backend@3.29.0", "sanity": "@sanity/webhook@4.0.4", "pusher": "pusher@5.3.4",
	"braintree": "braintree@3.40.0", "contentful": "@contentful/node-apps-toolkit@3.16.1", "notion": "@notionhq/client@5.26.0", "mercadopago": "mercadopago@3.6.1",
}

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/providers.md"
	var names []string
	for _, s := range hookwell.Schemes() {
		names = append(names, fmt.Sprintf("[%[1]s](#%[1]s)", s.Name))
	}
	page := strings.NewReplacer("\r\n", "\n", "{{count}}", fmt.Sprint(len(names)), "{{index}}", strings.Join(names, " · ")).Replace(referenceIntro)
	for _, d := range definitions {
		page += renderSection(t, newProvider(t, formatLabel(d)))
	}
	if *update {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n") != page {
		t.Error("docs/providers.md is stale: run go test ./internal/catalog -run Reference -update")
	}
}

func TestConformanceUsesListedGoSDKs(t *testing.T) {
	conformanceSource, err := os.ReadFile("../../conformance/sdk_test.go")
	if err != nil {
		t.Skip("a downloaded module has no conformance directory")
	}
	for name, sdk := range goSDKs {
		if !strings.Contains(string(conformanceSource), fmt.Sprintf("%q: ", name)) || !strings.Contains(string(conformanceSource), "/"+sdk+"/") {
			t.Errorf("conformance/ does not check %s against %s", name, sdk)
		}
	}
}

func renderSection(t *testing.T, p *provider) string {
	d := p.def
	if d.Doc.Title == "" || d.Doc.Summary == "" || d.Doc.Setup == "" || d.Doc.Signed == "" && d.Content == "" && !d.Algorithm.IsBearer() {
		t.Errorf("%s needs Doc.Title, Doc.Summary, Doc.Setup, and Content or Doc.Signed", p.label)
	}
	text := fmt.Sprintf("\n### %s, mode `%s`\n", d.Name, d.Mode)
	if p.label == d.Name {
		text = fmt.Sprintf("\n## %s\n\n%s.", d.Name, d.Doc.Summary)
		if d.Mode != "" {
			text += fmt.Sprintf(" The default mode is `%s`.", d.Mode)
		}
		text += "\n"
	}
	hasTimestamp := !must(p.signSample("").verifyWith(p.source)).Time.IsZero()
	text += "\n| | |\n| --- | --- |\n"
	for _, row := range [][2]string{
		{"Setup", describeSetup(d)}, {"Options", describeOptions(d)}, {"Signed", describeSignature(d)}, {"Type", formatField(d.Type)}, {"Batch", describeBatch(d)}, {"Dedupe key", describeDedupeKey(d, hasTimestamp)},
		{"Discriminator", describeDiscriminator(d)}, {"Collisions", d.Doc.Collisions}, {"Retries", d.Doc.Retries},
		{"Replays", describeReplays(d, hasTimestamp)}, {"Forwarding", d.Doc.Forwarding}, {"Handshake", d.Doc.Handshake}, {"Synchronous response", cmp.Or(d.Doc.Synchronous, "None.")},
		{"HTTP", describeHTTP(d)}, {"Notes", d.Doc.Notes}, {"Checked against", describeValidation(p)},
	} {
		if row[1] != "" {
			text += "| " + row[0] + " | " + strings.ReplaceAll(row[1], "|", `\|`) + " |\n"
		}
	}
	return text
}

func describeSetup(d scheme.Def) string {
	if d.NeedsURL {
		return d.Doc.Setup + " Set the public URL exactly as it is registered."
	}
	return d.Doc.Setup
}

func describeOptions(d scheme.Def) string {
	var sentences []string
	for _, o := range d.Options {
		sentences = append(sentences, fmt.Sprintf("`%s`%s: %s.", o.Name, map[bool]string{true: " (required)"}[o.Required], o.Doc))
	}
	return strings.Join(sentences, " ")
}

var fieldName = regexp.MustCompile(`[^|+?]+`)

func formatField(field string) string {
	return strings.NewReplacer("|", " or ", "+", " + ", "?", "").Replace(fieldName.ReplaceAllString(field, "`$0`"))
}

func describeSignature(d scheme.Def) string {
	if d.Algorithm.IsBearer() && d.Doc.Signed == "" {
		return "Nothing: the secret itself is in " + formatField(d.Signature) + "."
	}
	text := cmp.Or(d.Doc.Signed, "`"+d.Content+"`")
	if d.SignsDecodedBody {
		text += ", before compression"
	}
	text = strings.ToUpper(text[:1]) + text[1:] + "."
	if d.Algorithm.IsBearer() {
		return text
	}
	text += " " + strings.Replace(strings.ToUpper(string(d.Algorithm)), "ED25519", "Ed25519", 1)
	if d.Signature != "" {
		text += ", in " + formatField(d.Signature)
	}
	return text + "."
}

func describeDedupeKey(d scheme.Def, hasTimestamp bool) string {
	if d.ID == "" || d.UnstableID {
		if hasTimestamp {
			return "None. A retry with a new signature is a new event."
		}
		return "None. Every request is a new event."
	}
	text := formatField(d.ID)
	for _, field := range d.Identity {
		if field == "type" {
			text += ", the type"
		} else {
			text += ", " + formatField(field)
		}
	}
	return text + "."
}

func describeBatch(d scheme.Def) string {
	switch d.Batch {
	case "":
		return ""
	case "@this":
		return "If the body is an array, each item becomes an event."
	case scheme.Lines:
		return "Each item of an array, or each line, becomes an event."
	}
	return "Each item of `" + d.Batch + "` becomes an event."
}

func describeDiscriminator(d scheme.Def) string {
	var inputs []string
	for _, input := range d.Discriminator {
		if input == scheme.DiscriminatorType || input == scheme.DiscriminatorBody {
			inputs = append(inputs, "the "+input)
		} else {
			inputs = append(inputs, formatField(input))
		}
	}
	if d.Discriminate != nil {
		inputs = append(inputs, "the values described under Collisions")
	}
	if inputs == nil || d.ID == "" && !d.IDAdded || d.UnstableID {
		return ""
	}
	text := strings.Join(inputs, ", ") + "."
	return strings.ToUpper(text[:1]) + text[1:]
}

func describeReplays(d scheme.Def, hasTimestamp bool) string {
	var text string
	switch {
	case d.Algorithm.IsBearer():
		return "No protection: a captured request contains the secret."
	case d.Name == "pubsub" || d.Name == "monday":
		return "A captured token is valid with any body until it expires."
	case !hasTimestamp:
		text = "No timestamp is signed."
	case d.MaxRetryAge == scheme.Forever:
		text = "The signed timestamp may be of any age, or up to " + formatDuration(d.Tolerance) + " in the future."
	case d.MaxRetryAge > 0:
		text = "The signed timestamp may be up to " + formatDuration(d.MaxRetryAge) + " old, to cover retries, or " + formatDuration(d.Tolerance) + " in the future."
	default:
		text = "The signed timestamp must be within " + formatDuration(d.Tolerance) + " of the current time."
	}
	unsignedID := strings.HasPrefix(d.ID, "header.") && !strings.Contains(d.Content, "{id}")
	switch {
	case d.BodyUnsigned:
		return text + " A signature that is reused with another body is rejected. The middleware remembers signatures only in memory."
	case d.UniqueBodies != nil:
		return text + " The ID is unsigned, so the body is a second key for the types `" + strings.Join(d.UniqueBodies, "`, `") + "`."
	case unsignedID && (!d.IDAdded || !hasTimestamp):
		return text + " The ID is in a header that may be unsigned, so a replay with another ID is a new event."
	case d.ID != "" || hasTimestamp:
		return text + " The inbox treats a replay as a duplicate."
	}
	return text + " A replay is a new event."
}

func formatDuration(d time.Duration) string {
	switch {
	case d > 24*time.Hour:
		return fmt.Sprintf("%g days", d.Hours()/24)
	case d > time.Hour:
		return fmt.Sprintf("%g hours", d.Hours())
	}
	return fmt.Sprintf("%g minutes", d.Minutes())
}

func describeHTTP(d scheme.Def) string {
	text := fmt.Sprintf("%s, up to %d MiB. Success is %d", strings.Join(d.Methods, " or "), d.MaxBody>>20, d.Success.Status)
	if d.Success.Body != "" {
		text += " with `" + d.Success.Body + "`"
	}
	return text + "."
}

func describeValidation(p *provider) string {
	var by []string
	if sdk := goSDKs[p.label]; sdk != "" {
		by = append(by, "Go SDK `"+sdk+"`")
	}
	if sdk := npmSDKs[p.label]; sdk != "" {
		by = append(by, "npm SDK `"+sdk+"`")
	}
	text := strings.Join(by, " and ") + "."
	if by == nil {
		text = "Not tested with an SDK. Based on " + cmp.Or(p.def.Doc.Checked, "the provider's documentation or source") + "."
	}
	if link := p.def.Doc.Link; link != "" {
		text += " See <" + link + ">."
	}
	return text
}
