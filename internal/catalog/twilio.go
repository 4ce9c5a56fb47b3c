package catalog

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineTwilio() []scheme.Def {
	return []scheme.Def{{
		Name: "twilio", Algorithm: scheme.HMACSHA1,
		Signature: "header.X-Twilio-Signature", Encoding: scheme.Base64, NeedsURL: true,
		// One MessageSid or CallSid has many events. Event Streams posts an array of CloudEvents.
		ID: "header.I-Twilio-Idempotency-Token", IDAdded: true, Batch: "@this", Type: "item.type",
		Methods: []string{http.MethodPost, http.MethodGet},
		Success: scheme.Response{ContentType: "text/xml", Body: `<?xml version="1.0" encoding="UTF-8"?><Response/>`},
		Hooks:   scheme.Hooks{Parts: buildTwilioParts, Prepare: prepareTwilioRequest, Describe: describeTwilioEvent, Discriminate: discriminateTwilioEvent},
		Doc: scheme.Doc{
			Title: "Twilio", Summary: "Twilio messages, calls, status callbacks and Event Streams",
			Setup:       "Use the account's auth token.",
			Signed:      "the URL, with or without its port, then the form's sorted fields; for JSON, a URL whose `bodySHA256` is the body's hash",
			Synchronous: "Incoming calls, and messages that you respond to with TwiML. The inbox's empty `Response` ends a call.",
			Notes: "Twilio retries a 5xx only if the URL ends in an override such as `#rc=3&rp=all`. " +
				"Names and values are signed without delimiters, so an attacker who has captured a form can split the same text into different fields.",
			Link:       "https://github.com/twilio/twilio-node",
			Collisions: "No. A message or call has many events, so the ID is the idempotency token, and the signed fields and query must match too.",
			Retries:    "No: a retry keeps its token, and an Event Streams event its `id`. A request without a token is stored as a new event, and so is one to a fallback URL that adds error fields.",
			Forwarding: batchForwarding + " For a JSON body, `bodySHA256` is added to the query.",
		},
		Sample: newTwilioSample(),
	}}
}

const (
	twilioHashParam = "bodySHA256"
	// maxTwilioQueryBytes bounds the work of building the variants of an unverified query.
	maxTwilioQueryBytes = 32 << 10
)

// describeTwilioEvent identifies an Event Streams event by its CloudEvents ID, which is the
// same in any batch. Other requests have no type.
func describeTwilioEvent(r *scheme.Request, id, eventType string) (string, string) {
	if !gjson.Get(r.Item, "specversion").Exists() {
		return id, ""
	}
	return strings.Clone(gjson.Get(r.Item, "id").Str), eventType
}

// discriminateTwilioEvent returns the signed content in canonical form: the signature
// does not cover the order or encoding of fields. bodySHA256 is omitted because it depends on the batch.
func discriminateTwilioEvent(r *scheme.Request, _, _ string) []string {
	params := maps.Clone(r.Params())
	delete(params, twilioHashParam)
	if r.Params().Has(twilioHashParam) {
		return []string{params.Encode(), cmp.Or(r.Item, r.BodyDigest())}
	}
	form, _ := r.Form()
	return []string{params.Encode(), string(concatSortedFields(form))}
}

func prepareTwilioRequest(r *scheme.Request) error {
	if len(r.Body) > 0 && !r.IsForm() || r.Params().Has(twilioHashParam) {
		r.SetParam(twilioHashParam, r.BodyDigest())
	}
	return nil
}

func buildTwilioParts(r *scheme.Request) ([]scheme.Part, error) {
	baseURL, query, _ := strings.Cut(r.URL(), "?")
	if len(query) > maxTwilioQueryBytes {
		return nil, newMalformedError("the query is longer than 32 KiB")
	}
	params, _ := url.ParseQuery(query)
	var fields []byte
	switch {
	case params.Has(twilioHashParam):
		if params.Get(twilioHashParam) != r.BodyDigest() {
			return nil, scheme.ErrMismatch
		}
	case len(r.Body) == 0:
	case !r.IsForm():
		return nil, newMalformedError("the body is not a form, and the URL has no " + twilioHashParam + " to cover it")
	default:
		form, err := r.Form()
		if err != nil {
			return nil, err
		}
		fields = concatSortedFields(form)
	}
	registeredURL, _, _ := strings.Cut(r.Verifier().URL, "#")
	_, registeredQuery, _ := strings.Cut(registeredURL, "?")
	var messages [][]byte
	for _, baseURL := range listTwilioURLVariants(baseURL) {
		for _, query := range listTwilioQueryVariants(query, registeredQuery) {
			messages = append(messages, append([]byte(baseURL+query), fields...))
		}
	}
	return newSinglePart(messages...), nil
}

// listTwilioURLVariants returns baseURL, then the variants of it that Twilio may sign instead.
func listTwilioURLVariants(baseURL string) []string {
	u, err := url.Parse(baseURL)
	if err != nil {
		return []string{baseURL}
	}
	_, path, _ := strings.Cut(strings.TrimPrefix(baseURL[len(u.Scheme):], "://"), "/")
	host, port := strings.TrimSuffix(u.Host, ":"+u.Port()), u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	users := []string{""} // Twilio removes credentials from the URL, but its SDK keeps them.
	if u.User != nil {
		users = append(users, u.User.String()+"@")
	}
	variants := []string{baseURL}
	for _, user := range users {
		origin := u.Scheme + "://" + user + host
		variants = append(variants, origin+"/"+path, origin+":"+port+"/"+path)
	}
	return removeDuplicates(variants...)
}

// listTwilioQueryVariants returns the query with its "?": as received, as Twilio's SDK re-encodes it, and in registered order.
func listTwilioQueryVariants(query, registeredQuery string) []string {
	if query == "" {
		return []string{""}
	}
	var groups [][]string // Pairs are grouped by name, in order of first occurrence.
	groupIndex := map[string]int{}
	for pair := range strings.SplitSeq(query, "&") {
		name, value := normalizeQueryPair(pair)
		if _, seen := groupIndex[name]; !seen {
			groupIndex[name], groups = len(groups), append(groups, nil)
		}
		groups[groupIndex[name]] = append(groups[groupIndex[name]], name+"="+value)
	}
	return removeDuplicates("?"+query, "?"+strings.Join(slices.Concat(groups...), "&"), "?"+strings.ReplaceAll(query, "'", "%27"), "?"+restoreQueryOrder(query, registeredQuery))
}

// restoreQueryOrder returns registeredQuery followed by the other parameters of query, because
// Twilio can sort a query after signing it. It returns query if a registered parameter is missing or differs.
func restoreQueryOrder(query, registeredQuery string) string {
	remaining := strings.Split(query, "&")
	for registeredPair := range strings.SplitSeq(registeredQuery, "&") {
		name, value := normalizeQueryPair(registeredPair)
		index := slices.IndexFunc(remaining, func(pair string) bool {
			receivedName, _ := normalizeQueryPair(pair)
			return receivedName == name
		})
		if index < 0 {
			return query
		}
		if _, receivedValue := normalizeQueryPair(remaining[index]); receivedValue != value {
			return query
		}
		remaining = slices.Delete(remaining, index, index+1)
	}
	return strings.Join(slices.Insert(remaining, 0, registeredQuery), "&")
}

// normalizeQueryPair splits name=value, and gives both the encoding of Twilio's SDK.
func normalizeQueryPair(pair string) (name, value string) {
	name, value, _ = strings.Cut(pair, "=")
	return reencodeQueryComponent(name), reencodeQueryComponent(value)
}

func reencodeQueryComponent(text string) string {
	if decoded, err := url.QueryUnescape(text); err == nil {
		return percentEncode(decoded, unescapedInComponent)
	}
	return text
}

func newTwilioSample() scheme.Sample {
	return scheme.Sample{
		IDPrefix: "SM", ContentType: scheme.FormType,
		Body: "AccountSid=ACexample&ApiVersion=2010-04-01&Body=Where+is+order+1042%3F&From=%2B12025550142&FromCountry=US" +
			"&MessageSid={{id}}&NumMedia=0&NumSegments=1&SmsStatus=received&To=%2B12025550177",
	}
}
