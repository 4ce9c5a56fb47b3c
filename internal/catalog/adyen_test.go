package catalog_test

import "testing"

func TestAdyenStoresEachIssuerComment(t *testing.T) {
	const body = `{"notificationItems":[{"NotificationRequestItem":{"pspReference":"A","eventCode":"ISSUER_COMMENTS","success":"true",%s}}]}`
	assertStoredCount(t, "adyen", 3, formatBodies(body,
		`"eventDate":"2026-01-01T00:00:00Z","additionalData":{"issuerComments.type":"chargeback"}`,
		`"eventDate":"2026-02-01T00:00:00Z","additionalData":{"issuerComments.type":"chargeback"}`,
		`"eventDate":"2026-02-01T00:00:00Z","additionalData":{"issuerComments.type":"prearbitration"}`)...)
}

func TestAdyenIgnoresOrderOfAdditionalData(t *testing.T) {
	const body = `{"notificationItems":[{"NotificationRequestItem":{"pspReference":"A","eventCode":"ISSUER_COMMENTS","success":"true","additionalData":{%s}}}]}`
	assertStoredCount(t, "adyen", 1, formatBodies(body, `"a":"1","b":"2"`, `"b":"2","a":"1"`)...)
}

func TestAdyenStoresEachDisputeStatus(t *testing.T) {
	const body = `{"notificationItems":[{"NotificationRequestItem":{"pspReference":"A","eventCode":"CHARGEBACK","success":"true","additionalData":{"disputeStatus":%q}}}]}`
	assertStoredCount(t, "adyen", 2, formatBodies(body, "Undefended", "Lost")...)
}

func TestAdyenIgnoresEventDateOfChargeback(t *testing.T) {
	const body = `{"notificationItems":[{"NotificationRequestItem":{"pspReference":"A","eventCode":"CHARGEBACK","success":"true","eventDate":%q}}]}`
	assertStoredCount(t, "adyen", 1, formatBodies(body, "2026-01-01", "2026-02-01")...)
}

func TestAdyenIgnoresUnsignedFieldsOfAuthorisation(t *testing.T) {
	const body = `{"notificationItems":[{"NotificationRequestItem":{"pspReference":"A","eventCode":"AUTHORISATION","success":"true","eventDate":%[1]q,"additionalData":{"disputeStatus":%[1]q}}}]}`
	assertStoredCount(t, "adyen", 1, formatBodies(body, "a", "b")...)
}

func TestAdyenBodyModeStoresEachUpdateOnce(t *testing.T) {
	const body = `{"type":"balancePlatform.transfer.updated","timestamp":"2026-01-01T00:00:00.123Z","data":{"id":"T1","sequenceNumber":%d}}`
	assertStoredCount(t, "adyen/body", 2, formatBodies(body, 1, 2)...)
}

func TestAdyenBodyModeStoresIdenticalBodiesWithoutTimestamp(t *testing.T) {
	const body = `{"type":"balancePlatform.accountHolder.updated","data":{"id":%q}}`
	assertStoredCount(t, "adyen/body", 2, formatBodies(body, "AH1")...)
}

func TestAdyenLooksUpVersion010Key(t *testing.T) {
	const body = `{"notificationItems":[{"NotificationRequestItem":{"pspReference":"A","eventCode":"ISSUER_COMMENTS","success":"true","eventDate":"2026-01-01"}}]}`
	assertVersion010Key(t, "adyen", body, "id", "A", "", "", "", "", "", "ISSUER_COMMENTS", "true")
}

func TestAdyenBodyModeLooksUpVersion010Key(t *testing.T) {
	const body = `{"type":"balancePlatform.transfer.updated","timestamp":"2026-01-01T00:00:00Z","data":{"id":"T1"}}`
	assertVersion010Key(t, "adyen/body", body, "body", computeBodyDigest(body), "balancePlatform.transfer.updated")
}
