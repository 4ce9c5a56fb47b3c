package catalog_test

import (
	"crypto/sha256"
	"testing"
)

func TestShopifyForwardKeepsSignatureHeaderWithoutPrefix(t *testing.T) {
	p := newProvider(t, "shopify", withSecrets(secret))
	expected := encodeBase64(computeMAC(sha256.New, secret, "{}"))
	request := newJSONPost("{}").withHeader("Shopify-Topic", "Product").withHeader("Shopify-Hmac-Sha256", expected)
	forwarded := p.signEvent(must(request.verifyWith(p.source)))
	if actual := forwarded.header.Get("Shopify-Hmac-Sha256"); actual != expected {
		t.Errorf("Shopify-Hmac-Sha256 = %q, expected %q", actual, expected)
	}
}
