package catalog_test

import "testing"

func TestGitHubStoresEventOfEachApp(t *testing.T) {
	const body = `{"installation":{"id":%d}}`
	assertStoredCount(t, "github", 3, formatBodies(body, 1, 2, 3)...)
}

func TestGitHubLooksUpVersion010Key(t *testing.T) {
	const body = `{"installation":{"id":1}}`
	assertVersion010Key(t, "github", body, "id", deliveryID)
}

func TestGitHubForwardUpdatesSHA1Signature(t *testing.T) { assertSHA1SignatureUpdated(t, "github") }
