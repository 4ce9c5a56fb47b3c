package catalog_test

import "testing"

func TestTerraformBatchLooksUpVersion010Key(t *testing.T) {
	const body = `{"notifications":[{"trigger":"run:created"},{"trigger":"run:planning"}]}`
	assertVersion010Key(t, "terraform", body, "body", computeBodyDigest(body), "run:created")
}
