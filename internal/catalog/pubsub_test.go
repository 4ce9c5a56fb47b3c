package catalog_test

import "testing"

func TestPubSubStoresUnwrappedPayloadsWithEqualMessageID(t *testing.T) {
	for _, format := range []string{
		`{"message":{"messageId":"1","text":%q}}`,
		`{"message":{"messageId":"1","text":%q},"subscription":"premium"}`,
		`{"message":{"messageId":"1"},"subscription":"projects/p/subscriptions/s","status":%q}`,
		`{"message":{"messageId":"1","data":%q},"subscription":"projects/p/subscriptions/s"}`,
	} {
		assertStoredCount(t, "pubsub", 2, formatBodies(format, "a", "b")...)
	}
}

func TestPubSubIgnoresDeliveryAttempt(t *testing.T) {
	const format = `{"deliveryAttempt":%d,"message":{"messageId":"1","data":"YQ=="},"subscription":"projects/p/subscriptions/s"}`
	assertStoredCount(t, "pubsub", 1, formatBodies(format, 1, 2)...)
}
