package catalog_test

import "testing"

func TestXeroIgnoresEntropy(t *testing.T) {
	const body = `{"events":[{"resourceId":"r","eventCategory":"INVOICE","eventType":"UPDATE","eventDateUtc":"2026-01-01T00:00:00.123"}],"entropy":%q}`
	assertStoredCount(t, "xero", 1, formatBodies(body, "A", "B")...)
}

func TestXeroStoresEachUpdate(t *testing.T) {
	const body = `{"events":[{"resourceId":"r","eventCategory":"INVOICE","eventType":"UPDATE","eventDateUtc":"2026-01-01T00:00:00.%d"}]}`
	assertStoredCount(t, "xero", 2, formatBodies(body, 123, 124)...)
}

func TestXeroLooksUpVersion010Key(t *testing.T) {
	const body = `{"events":[{"resourceId":"r","eventCategory":"INVOICE","eventType":"UPDATE","eventDateUtc":"2026-01-01T00:00:00.123"}]}`
	assertVersion010Key(t, "xero", body, "body", computeBodyDigest(body), "INVOICE.UPDATE")
}
