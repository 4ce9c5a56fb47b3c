package catalog

import (
	"cmp"
	"crypto/sha1"
	"encoding/xml"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineBraintree() []scheme.Def {
	return []scheme.Def{{
		Name: "braintree", Algorithm: scheme.HMACSHA1, Secret: scheme.Secret{Decode: decodeBraintreeSecret},
		Options: []scheme.Option{{
			Name: "public_key", Example: "examplepublickey",
			Doc: "the public key that belongs to the private key, required to respond to `bt_challenge` and to sign for Braintree's SDKs",
		}},
		Hooks: scheme.Hooks{Probe: handleBraintreeChallenge, Parts: buildBraintreeParts, Prepare: prepareBraintreeForm, WriteSignatures: writeBraintreeSignature, Describe: describeBraintreeEvent},
		Doc: scheme.Doc{
			Title: "Braintree", Summary: "Braintree subscriptions, disputes and disbursements", Setup: "Use the API private key.",
			Signed:     "the form field `bt_payload`",
			Handshake:  "The response to a GET with `bt_challenge` is its signature. A challenge must be 20 to 32 hex digits, which are never accepted as a payload.",
			Notes:      "`bt_payload` is XML in base64. The type is its `kind`.",
			Link:       "https://github.com/braintree/braintree_node",
			Collisions: noKeyCollisions,
			Retries:    "Yes: a notification has no ID, and its timestamp has a resolution of one second, so each hourly retry that arrives is stored.",
			Forwarding: "`bt_payload` is unchanged. `bt_signature` is rewritten only if the secret that signed it was removed.",
		},
		Sample: scheme.Sample{
			Type: "subscription_charged_successfully", ContentType: "application/xml",
			Body: `<notification><timestamp type="datetime">{{time}}</timestamp><kind>{{type}}</kind>` +
				`<subject><subscription><id>{{id}}</id><transactions type="array"/></subscription></subject></notification>`,
		},
	}}
}

var braintreeChallengePattern = regexp.MustCompile(`^[a-f0-9]{20,32}$`)

func decodeBraintreeSecret(secret string) ([][]byte, error) {
	if _, err := (scheme.Secret{}).DecodeKeys(secret); err != nil {
		return nil, err
	}
	key := sha1.Sum([]byte(secret))
	return [][]byte{key[:]}, nil
}

func handleBraintreeChallenge(r *scheme.Request) *scheme.Response {
	challenge := r.Params().Get("bt_challenge")
	switch {
	case r.Method != http.MethodGet || challenge == "":
		return nil
	case !braintreeChallengePattern.MatchString(challenge):
		return rejectChallenge()
	case r.Option("public_key") == "":
		return &scheme.Response{Status: http.StatusForbidden, Notice: "set the option public_key to respond to bt_challenge"}
	}
	return echoChallenge(r.Option("public_key") + "|" + scheme.Hex.Encode(r.MAC([]byte(challenge))))
}

func buildBraintreeParts(r *scheme.Request) ([]scheme.Part, error) {
	form, err := parseExactForm(r, "bt_signature", "bt_payload")
	if err != nil {
		return nil, err
	}
	payload := form.Get("bt_payload")
	if braintreeChallengePattern.MatchString(payload) {
		return nil, newMalformedError("bt_payload has the format of bt_challenge, whose signature any client can request")
	}
	part := scheme.Part{
		Messages:   [][]byte{[]byte(payload), []byte(payload + "\n")},
		Signatures: listBraintreeSignatures(form, r.Option("public_key")),
	}
	return []scheme.Part{part}, nil
}

// listBraintreeSignatures returns the signatures under publicKey, or all if it is empty. There is one for each API key.
func listBraintreeSignatures(form url.Values, publicKey string) []string {
	signatures := []string{}
	for pair := range strings.SplitSeq(form.Get("bt_signature"), "&") {
		key, signature, ok := strings.Cut(pair, "|")
		if ok && (publicKey == "" || key == publicKey) && len(signatures) <= scheme.MaxSignatures {
			signatures = append(signatures, signature)
		}
	}
	return signatures
}

// prepareBraintreeForm wraps a plain XML body in the bt_payload form field.
func prepareBraintreeForm(r *scheme.Request) error {
	switch form, _ := r.Form(); {
	case !form.Has("bt_payload"):
		setForm(r, url.Values{"bt_payload": {scheme.Base64.Encode(r.Body) + "\n"}, "bt_signature": {""}})
	case !form.Has("bt_signature"):
		r.SetForm("bt_signature", "")
	}
	return nil
}

func writeBraintreeSignature(r *scheme.Request, signatures []string) error {
	form, err := r.Form()
	if !slices.Contains(listBraintreeSignatures(form, r.Option("public_key")), signatures[0]) {
		r.SetForm("bt_signature", cmp.Or(r.Option("public_key"), "hookwell")+"|"+signatures[0])
	}
	return err
}

func describeBraintreeEvent(r *scheme.Request, id, _ string) (string, string) {
	document := r.Body // a sample is plain XML
	if form, _ := r.Form(); form.Has("bt_payload") {
		document, _ = scheme.Base64.Decode(nil, strings.TrimSpace(form.Get("bt_payload")))
	}
	var notification struct {
		Kind string `xml:"kind"`
	}
	_ = xml.Unmarshal(document, &notification) // malformed XML has no type
	return id, notification.Kind
}
