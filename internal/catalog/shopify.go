package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineShopify() []scheme.Def {
	return []scheme.Def{{
		Name:      "shopify",
		Signature: "header.X-Shopify-Hmac-Sha256|header.Shopify-Hmac-Sha256", Encoding: scheme.Base64,
		ID:   "header.X-Shopify-Webhook-Id|header.Shopify-Webhook-Id",
		Type: "header.X-Shopify-Topic|header.Shopify-Topic", Identity: []string{"type"}, MaxBody: 5 * mib,
		Discriminator: []string{"body"},
		Doc: scheme.Doc{
			Title: "Shopify", Summary: "Shopify apps and stores",
			Setup:      "For an app's webhooks, use its client secret. For those created in a store's admin, use the key shown under Notifications.",
			Notes:      "The shop's domain, like the topic, is in an unsigned header.",
			Collisions: "No: each subscription's delivery has its own ID, and the topic and body are compared too.",
			Retries:    "No: a retry has the original body and, unconfirmed, the same ID. Two subscriptions to one topic give two events.",
		},
		Sample: newShopifySample(),
	}}
}

func newShopifySample() scheme.Sample {
	return scheme.Sample{
		Type:   "orders/create",
		Header: map[string]string{"X-Shopify-Shop-Domain": "shop.example.com", "X-Shopify-Api-Version": "2026-01", "X-Shopify-Triggered-At": "{{time}}"},
		Body: `{"id":5500001042,"admin_graphql_api_id":"gid://shopify/Order/5500001042","name":"#1042","token":"{{id}}","created_at":"{{time}}",` +
			`"email":"ada@example.com","currency":"USD","subtotal_price":"38.00","total_tax":"4.00","total_price":"42.00","financial_status":"paid","fulfillment_status":null,"test":true,` +
			`"customer":{"id":7700000077,"email":"ada@example.com"},"line_items":[{"id":1300000001,"title":"Enamel mug","sku":"MUG-BLUE","quantity":2,"price":"19.00"}]}`,
	}
}
