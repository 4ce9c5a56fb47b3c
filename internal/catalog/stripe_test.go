package catalog_test

import (
	"testing"

	"github.com/go-hookwell/hookwell"
)

func TestStripeStoresEachTypeOfTestEvent(t *testing.T) {
	const body = `{"id":"evt_00000000000000","type":%q}`
	assertStoredCount(t, "stripe", 2, formatBodies(body, "charge.failed", "customer.created")...)
}

func TestStripeStoresEventOfEachAccount(t *testing.T) {
	const body = `{"id":"evt_1","type":"payout.paid","account":%q}`
	assertStoredCount(t, "stripe", 2, formatBodies(body, "acct_1", "acct_2")...)
}

func TestStripeStoresEachEventWithObjectID(t *testing.T) {
	const body = `{"id":"order_1","type":"order.updated","status":%q}`
	assertStoredCount(t, "stripe", 2, formatBodies(body, "paid", "shipped")...)
}

func TestStripeDeduplicatesRetryWithChangedBody(t *testing.T) {
	const body = `{"id":"evt_1","type":"invoice.paid","pending_webhooks":%d}`
	assertStoredCount(t, "stripe", 1, formatBodies(body, 2, 1)...)
}

func TestStripeLooksUpVersion010Key(t *testing.T) {
	const body = `{"id":"order_1","type":"order.updated"}`
	assertVersion010Key(t, "stripe", body, "id", "order_1")
}

func TestStripeDeduplicatesOnConfiguredID(t *testing.T) {
	p := newProvider(t, "stripe", func(c *hookwell.SourceConfig) { c.ID = "body.event_id" })
	receiver := p.newReceiver()
	for _, body := range formatBodies(`{"id":"order_1","event_id":"1","attempt":%d}`, 1, 2) {
		receiver.assertAccepted(p.signBody(body))
	}
	receiver.assertHandled(1)
}
