package catalog_test

import "testing"

func TestNotionStoresEventOfEachSubscription(t *testing.T) {
	const body = `{"id":"e","subscription_id":%q}`
	assertStoredCount(t, "notion", 2, formatBodies(body, "a", "b")...)
}
