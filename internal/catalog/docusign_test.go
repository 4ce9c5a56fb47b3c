package catalog_test

import "testing"

func TestDocusignIgnoresRetryCount(t *testing.T) {
	const body = `{"event":"recipient-completed","generatedDateTime":"2026-01-01T00:00:00.1234567Z","retryCount":%d,"data":{"envelopeId":"e"}}`
	assertStoredCount(t, "docusign", 1, formatBodies(body, 0, 1)...)
}

func TestDocusignStoresEventOfEachRecipient(t *testing.T) {
	const body = `{"event":"recipient-completed","generatedDateTime":"2026-01-01T00:00:00.1234567Z","data":{"envelopeId":"e","recipientId":%q}}`
	assertStoredCount(t, "docusign", 2, formatBodies(body, "1", "2")...)
}

func TestDocusignStoresIdenticalBodiesWithoutTime(t *testing.T) {
	assertStoredCount(t, "docusign", 2, `{"event":"envelope-resent","data":{"envelopeId":"e"}}`)
}

func TestDocusignLooksUpVersion010Key(t *testing.T) {
	const body = `{"event":"recipient-completed","generatedDateTime":"2026-01-01T00:00:00.1234567Z","data":{"envelopeId":"e"}}`
	assertVersion010Key(t, "docusign", body, "body", computeBodyDigest(body), "recipient-completed")
}
