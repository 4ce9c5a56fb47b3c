package remote_test

import (
	"crypto"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-hookwell/hookwell"
)

const (
	topic             = "arn:aws:sns:us-east-1:123456789012:orders"
	snsCertificateURL = "https://sns.us-east-1.amazonaws.com/SimpleNotificationService-abc.pem"
)

func newSNSMessage(changes fields) fields {
	m := mergeFields(fields{
		"Type": "Notification", "MessageId": "m-1", "TopicArn": topic, "Message": "two\nlines é", "Subject": nil,
		"Timestamp": "2020-05-02T00:54:06.655Z", "SignatureVersion": "1", "SigningCertURL": snsCertificateURL,
		"MessageAttributes": fields{"a": 1, "A": 2},
	}, changes)
	var signed strings.Builder
	for _, name := range []string{"Message", "MessageId", "Subject", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type"} {
		if m[name] != nil {
			fmt.Fprintf(&signed, "%s\n%s\n", name, m[name])
		}
	}
	m["Signature"] = signRSA(map[any]crypto.Hash{"1": crypto.SHA1, "2": crypto.SHA256}[m["SignatureVersion"]], signed.String())
	return m
}

func newSNSRequest(changes fields) *http.Request {
	return newRequest("/", encodeJSON(newSNSMessage(changes)))
}

func newSNSProvider(t *testing.T) *mockProvider {
	return newMockProvider(t, "sns", nil, serveCertificate("sns.amazonaws.com", getNextYear()))
}

func TestSNSVerifiesBothVersionsWithOneFetch(t *testing.T) {
	p := newSNSProvider(t)
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			e := assertRead(t, p.source, newSNSRequest(fields{"SignatureVersion": fmt.Sprint(1 + i%2), "Subject": "hello"}), "")
			if e.ID != "m-1" || e.Type != "Notification" {
				t.Errorf("got id %q and type %q", e.ID, e.Type)
			}
		})
	}
	group.Wait()
	assertRead(t, p.source, newRequest("/", encodeJSON(mergeFields(newSNSMessage(nil), fields{"Message": "changed"}))), hookwell.ReasonSignatureMismatch)
	p.assertFetchCount(1)
}

func TestSNSFetchesOnlyFromTopicRegion(t *testing.T) {
	p := newSNSProvider(t)
	for _, certificateURL := range []string{
		"", "http://sns.us-east-1.amazonaws.com/a.pem", "https://sns.s3-us-west-2.amazonaws.com/a.pem",
		"https://sns.us-west-2.amazonaws.com/a.pem", "https://sns.us-east-1.amazonaws.com.example.com/a.pem",
		"https://sns.us-east-1.amazonaws.com@example.com/a.pem", "https://sns.us-east-1.amazonaws.com:8443/a.pem",
		"https://sns.us-east-1.amazonaws.com/?Action=a.pem", "https://sns.us-east-1.amazonaws.com/../a.pem", "a.pem",
	} {
		assertRead(t, p.source, newSNSRequest(fields{"SigningCertURL": certificateURL}), hookwell.ReasonSignatureMalformed)
	}
	assertRead(t, p.source, newSNSRequest(fields{"TopicArn": "arn:aws:sns:us-east-1:999999999999:orders"}), hookwell.ReasonWrongAccount)
	p.assertFetchCount(0)
}

func TestSNSRejectsAmbiguousSignedText(t *testing.T) {
	p := newSNSProvider(t)
	validBody := encodeJSON(newSNSMessage(nil))
	for _, extra := range []string{`"Message":"forged"`, `"message":"forged"`, `"subject":"forged"`} {
		assertRead(t, p.source, newRequest("/", strings.TrimSuffix(validBody, "}")+","+extra+"}"), hookwell.ReasonSignatureMalformed)
	}
	// Another account's message can contain our topic's lines, with its own lines moved into Type.
	injectedType := "Notification\nMessageId\nm-2\nTimestamp\n2020-05-02T00:54:06.655Z\nTopicArn\narn:aws:sns:us-east-1:999999999999:other\nType\nNotification"
	assertRead(t, p.source, newSNSRequest(fields{"Type": injectedType}), hookwell.ReasonSignatureMalformed)
}

func TestSNSConfirmsSubscription(t *testing.T) {
	p := newSNSProvider(t)
	confirmation := fields{"Type": "SubscriptionConfirmation", "Token": "t0k", "SubscribeURL": "https://example.com/elsewhere"}
	if _, err := p.source.Read(httptest.NewRecorder(), newSNSRequest(confirmation), nil); !errors.Is(err, hookwell.ErrHandshake) {
		t.Fatal(err)
	}
	expected := []string{snsCertificateURL, "https://sns.us-east-1.amazonaws.com/?Action=ConfirmSubscription&Token=t0k&TopicArn=arn%3Aaws%3Asns%3Aus-east-1%3A123456789012%3Aorders"}
	if !slices.Equal(p.fetchedURLs, expected) {
		t.Errorf("fetched %q", p.fetchedURLs)
	}
	p.handler = http.NotFound
	assertRead(t, p.source, newSNSRequest(confirmation), hookwell.ReasonKeyUnavailable)
}

func TestSNSRateLimitsReplayedConfirmation(t *testing.T) {
	p := newSNSProvider(t)
	body := encodeJSON(newSNSMessage(fields{"Type": "SubscriptionConfirmation", "Token": "t0k"}))
	for range 50 {
		_, _ = p.source.Read(httptest.NewRecorder(), newRequest("/", body), nil)
	}
	p.assertFetchCount(1 + 5) // the certificate, and a burst of confirmations
}

func TestSNSSupportsEveryPartition(t *testing.T) {
	for _, c := range []struct{ partition, region, suffix, subject string }{
		{"aws", "eu-west-1", "amazonaws.com", "sns.amazonaws.com"},
		{"aws", "af-south-1", "amazonaws.com", "sns-signing.af-south-1.amazonaws.com"},
		{"aws-cn", "cn-north-1", "amazonaws.com.cn", "sns-cn-north-1.amazonaws.com.cn"},
		{"aws-us-gov", "us-gov-east-1", "amazonaws.com", "sns-us-gov-west-1.amazonaws.com"},
		{"aws-eusc", "eusc-de-east-1", "amazonaws.eu", "sns-signing.eusc-de-east-1.amazonaws.eu"},
		{"aws-iso", "us-iso-east-1", "c2s.ic.gov", "sns-us-iso-east-1.c2s.ic.gov"},
		{"aws-iso-b", "us-isob-east-1", "sc2s.sgov.gov", "sns-us-isob-east-1.sc2s.sgov.gov"},
		{"aws-iso-e", "eu-isoe-west-1", "cloud.adc-e.uk", "sns-signing.eu-isoe-west-1.cloud.adc-e.uk"},
		{"aws-iso-f", "us-isof-south-1", "csp.hci.ic.gov", "sns-signing.us-isof-south-1.csp.hci.ic.gov"},
	} {
		t.Run(c.region, func(t *testing.T) {
			arn := "arn:" + c.partition + ":sns:" + c.region + ":123456789012:orders"
			p := newMockProvider(t, "sns", map[string]string{"topic_arn": arn}, serveCertificate(c.subject, getNextYear()))
			assertRead(t, p.source, newSNSRequest(fields{"TopicArn": arn, "SigningCertURL": "https://sns." + c.region + "." + c.suffix + "/a.pem"}), "")
			assertRead(t, p.source, newSNSRequest(fields{"TopicArn": arn}), hookwell.ReasonSignatureMalformed)
		})
	}
}
