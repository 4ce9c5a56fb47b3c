package remote

import (
	"crypto"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

type snsAuthenticator struct {
	*keyCache
	// confirmationLimiter limits the requests that a replayed confirmation can cause.
	confirmationLimiter *rate.Limiter
}

var (
	snsTopicPattern           = regexp.MustCompile(`^arn:([a-z-]+):sns:([a-z]{2,4}(?:-[a-z]+)+-\d+):\d{12}:[\w.-]+$`)
	snsCertificateFilePattern = regexp.MustCompile(`^[\w-]{1,100}\.pem$`)
	snsSignedFields           = []string{"Message", "MessageId", "Subject", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type"}

	// awsDNSSuffixes maps each AWS partition to the DNS suffix of its endpoints.
	awsDNSSuffixes = map[string]string{
		"aws":        "amazonaws.com",
		"aws-cn":     "amazonaws.com.cn",
		"aws-eusc":   "amazonaws.eu",
		"aws-us-gov": "amazonaws.com",
		"aws-iso":    "c2s.ic.gov",
		"aws-iso-b":  "sc2s.sgov.gov",
		"aws-iso-e":  "cloud.adc-e.uk",
		"aws-iso-f":  "csp.hci.ic.gov",
	}
)

// NewSNS returns an authenticator that uses the certificate at SigningCertURL, which must be in the topic's region.
func NewSNS(verifier *scheme.Verifier) (scheme.Authenticator, error) {
	topics := strings.Split(verifier.Options["topic_arn"], ",")
	for _, topic := range topics {
		if getSNSEndpoint(strings.TrimSpace(topic)) == "" {
			return nil, errors.New("option topic_arn: each topic must be arn:PARTITION:sns:REGION:ACCOUNT:NAME, with an AWS partition such as aws")
		}
	}
	return snsAuthenticator{
		keyCache:            newCertificateCache(verifier, "sns", listSNSSubjects),
		confirmationLimiter: rate.NewLimiter(rate.Every(fetchInterval), fetchBurst*len(topics)),
	}, nil
}

// getSNSEndpoint returns the SNS URL of a topic's region, or "" for an invalid ARN.
// A pattern for all regions would also match S3 buckets, which any AWS user can create.
func getSNSEndpoint(topic string) string {
	match := snsTopicPattern.FindStringSubmatch(topic)
	if match == nil || awsDNSSuffixes[match[1]] == "" {
		return ""
	}
	return "https://sns." + match[2] + "." + awsDNSSuffixes[match[1]] + "/"
}

// listSNSSubjects returns every form of name that SNS certificates have, for the region
// of certificateURL. A table by region, as in the AWS SDK for Java, would reject new regions.
func listSNSSubjects(certificateURL string) []string {
	host, _, _ := strings.Cut(strings.TrimPrefix(certificateURL, "https://"), "/")
	region, suffix, _ := strings.Cut(strings.TrimPrefix(host, "sns."), ".")
	subjects := []string{"sns.amazonaws.com", "sns." + suffix, host, "sns-signing." + region + "." + suffix, "sns-" + region + "." + suffix}
	if strings.HasPrefix(region, "us-gov-") { // all GovCloud regions use this name
		subjects = append(subjects, "sns-us-gov-west-1."+suffix)
	}
	return subjects
}

// buildSNSSignedText returns the text that SNS signs, and the hash function that it uses.
func buildSNSSignedText(body []byte) ([]byte, crypto.Hash, error) {
	fields := map[string]gjson.Result{}
	isValid := json.Valid(body)
	if isValid {
		// Reject an unsigned duplicate of a signed field, in any letter case: an application might read it.
		gjson.ParseBytes(body).ForEach(func(key, value gjson.Result) bool {
			if i := slices.IndexFunc(snsSignedFields, func(name string) bool { return strings.EqualFold(name, key.Str) }); i >= 0 {
				isValid = snsSignedFields[i] == key.Str && !fields[key.Str].Exists()
				fields[key.Str] = value
			}
			return isValid
		})
	}
	var signedText []byte
	for _, name := range snsSignedFields {
		if value := fields[name]; value.Type != gjson.Null {
			// With a newline in a later field, a message signed for one topic could be parsed as another topic's.
			isValid = isValid && value.Type == gjson.String && (name == "Message" || !strings.Contains(value.Str, "\n"))
			signedText = append(signedText, name+"\n"+value.Str+"\n"...)
		}
	}
	hash := map[string]crypto.Hash{"1": crypto.SHA1, "2": crypto.SHA256}[gjson.GetBytes(body, "SignatureVersion").String()]
	if !isValid || hash == 0 {
		return nil, 0, scheme.NewFailure(scheme.SignatureMalformed, "the body is not an SNS message with SignatureVersion 1 or 2")
	}
	return signedText, hash, nil
}

func (a snsAuthenticator) Verify(r *scheme.Request) error {
	signedText, hash, err := buildSNSSignedText(r.Body)
	if err != nil {
		return err
	}
	topic, certificateURL := r.JSON("TopicArn").Str, r.JSON("SigningCertURL").Str
	if !r.OptionContains("topic_arn", topic) {
		return scheme.NewFailure(scheme.WrongAccount, "TopicArn is not listed in option topic_arn")
	}
	if file, ok := strings.CutPrefix(certificateURL, getSNSEndpoint(topic)); !ok || !snsCertificateFilePattern.MatchString(file) {
		return errCertificateURL
	}
	return a.verifyRSA(r, certificateURL, hash, signedText)
}

func (snsAuthenticator) Sign(r *scheme.Request, key *scheme.Key) error {
	certificateURL := getSNSEndpoint(r.JSON("TopicArn").Str) + "SimpleNotificationService-" + key.ID + ".pem"
	if err := errors.Join(r.SetJSON("SigningCertURL", certificateURL), r.SetJSON("SignatureVersion", "2")); err != nil {
		return err
	}
	signedText, hash, err := buildSNSSignedText(r.Body)
	if err != nil {
		return err
	}
	return signRSA(r, key, hash, signedText)
}

// HandleSNSHandshake confirms a verified subscription to one of the source's topics.
func HandleSNSHandshake(r *scheme.Request) *scheme.Response {
	switch r.JSON("Type").Str {
	case "UnsubscribeConfirmation":
		return &scheme.Response{Notice: "the subscription to an SNS topic was deleted: SNS sends no more messages from that topic"}
	case "SubscriptionConfirmation":
	default:
		return nil
	}
	if len(r.Verifier().Keys) > 0 {
		return &scheme.Response{Notice: "an SNS subscription was not confirmed: a source with configured secrets makes no outbound request"}
	}
	if !r.Verifier().Authenticator().(snsAuthenticator).confirmationLimiter.AllowN(r.Now(), 1) {
		return &scheme.Response{Status: http.StatusServiceUnavailable, Notice: "SNS subscription confirmations exceed the rate limit of one per " + fetchInterval.String()}
	}
	// This equals SubscribeURL. It is built here so that a request never supplies a URL.
	topic := r.JSON("TopicArn").Str
	query := url.Values{"Action": {"ConfirmSubscription"}, "TopicArn": {topic}, "Token": {r.JSON("Token").Str}}
	if _, err := fetchURL(r.Context, r.Verifier().Client, getSNSEndpoint(topic)+"?"+query.Encode(), nil); err != nil {
		return &scheme.Response{Status: http.StatusServiceUnavailable, Notice: "confirm the SNS subscription: " + err.Error()}
	}
	return &scheme.Response{Notice: "confirmed the subscription to an SNS topic"}
}
