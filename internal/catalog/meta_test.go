package catalog_test

import "testing"

func TestWhatsAppDeduplicatesMessage(t *testing.T) {
	const body = `{"object":"whatsapp_business_account","entry":[{"id":"1","changes":[{"field":"messages","value":{"messages":[{"id":%q}]}}]}]}`
	assertStoredCount(t, "meta", 2, formatBodies(body, "wamid.1", "wamid.2")...)
}

func TestWhatsAppStoresEachStatus(t *testing.T) {
	const body = `{"object":"whatsapp_business_account","entry":[{"id":"1","changes":[{"field":"messages","value":{"statuses":[{"id":"wamid.1","status":%q}]}}]}]}`
	assertStoredCount(t, "meta", 3, formatBodies(body, "sent", "delivered", "read")...)
}

func TestWhatsAppStoresEachMessageListWithSameFirstID(t *testing.T) {
	const body = `{"object":"whatsapp_business_account","entry":[{"id":"1","changes":[{"field":"messages","value":{"messages":[{"id":"wamid.1"},{"id":%q}]}}]}]}`
	assertStoredCount(t, "meta", 2, formatBodies(body, "wamid.2", "wamid.3")...)
}

func TestMessengerDeduplicatesOverlappingBatches(t *testing.T) {
	const body = `{"object":"page","entry":[{"id":"1","messaging":[{"message":{"mid":"m1"}}]},{"id":"1","messaging":[{"message":{"mid":%q}}]}]}`
	assertStoredCount(t, "meta", 3, formatBodies(body, "m2", "m3")...)
}

func TestMetaStoresIdenticalBodiesWithoutMessageID(t *testing.T) {
	assertStoredCount(t, "meta", 2, `{"object":"user","entry":[{"id":"1","changed_fields":["name"]}]}`)
}

func TestMetaLooksUpVersion010Key(t *testing.T) {
	const body = `{"object":"whatsapp_business_account","entry":[{"id":"1","changes":[{"field":"messages","value":{"messages":[{"id":"wamid.1"}]}}]}]}`
	assertVersion010Key(t, "meta", body, "body", computeBodyDigest(body), "whatsapp_business_account")
}

func TestMetaForwardUpdatesSHA1Signature(t *testing.T) { assertSHA1SignatureUpdated(t, "meta") }
