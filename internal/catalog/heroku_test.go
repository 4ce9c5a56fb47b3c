package catalog_test

import "testing"

func TestHerokuStoresEventOfEachWebhook(t *testing.T) {
	const body = `{"id":"e","webhook_metadata":{"webhook":{"id":%q}}}`
	assertStoredCount(t, "heroku", 2, formatBodies(body, "a", "b")...)
}
