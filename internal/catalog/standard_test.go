package catalog_test

import "testing"

func TestStandardStoresEachTypeWithOneID(t *testing.T) {
	const body = `{"type":%q}`
	assertStoredCount(t, "standard", 2, formatBodies(body, "invoice.paid", "invoice.voided")...)
}
