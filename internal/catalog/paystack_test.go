package catalog_test

import "testing"

func TestPaystackStoresEachSuccessOnce(t *testing.T) {
	const body = `{"event":%q,"data":{"reference":"r"}}`
	assertStoredCount(t, "paystack", 2, formatBodies(body, "transfer.success", "charge.success")...)
}

func TestPaystackStoresIdenticalBodiesOfOtherTypes(t *testing.T) {
	assertStoredCount(t, "paystack", 2, `{"event":"transfer.failed","data":{"reference":"r"}}`)
}

func TestPaystackLooksUpVersion010Key(t *testing.T) {
	const body = `{"event":"charge.success","data":{"reference":"r"}}`
	assertVersion010Key(t, "paystack", body, "body", computeBodyDigest(body), "charge.success")
}
