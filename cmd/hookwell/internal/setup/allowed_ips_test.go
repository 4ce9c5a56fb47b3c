package setup_test

import (
	"testing"

	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestAllowedIPsAndTrustedProxies(t *testing.T) {
	t.Setenv("SECRET", "whsec_"+secretMarker+"0123456789abcdef")
	for text, expected := range map[string]string{
		"    allowed_ips: [192.0.2.1, example.com]\n": `:5: sources.pay.allowed_ips[1]: "example.com" must be an IP address`,
		"    allowed_ips: []\n":                       ":5: sources.pay.allowed_ips: the list is empty",
		"    allowed_ips:\n":                          ":5: sources.pay.allowed_ips:",
		"trusted_proxies: [10.0.0.0/33]\n":            `:5: trusted_proxies[0]: "10.0.0.0/33" must be an IP address`,
	} {
		_, err := buildFromYAML(t, oneSource+text)
		inboxtest.RequireErrorContains(t, err, expected)
	}

	source := mustBuild(t, oneSource+"    allowed_ips: [192.0.2.0/24]\n    erase_after_delivery: true\ntrusted_proxies: [10.0.0.0/8]\n").Sources[0]
	inboxtest.RequireEqual(t, "ErasesAfterDelivery", source.ErasesAfterDelivery(), true)
	for peer, expected := range map[string]bool{"10.0.0.1:5": true, "198.51.100.1:5": false} {
		event := source.Sample("", "")
		request := inboxtest.Must(source.Sign(event, ""))
		request.RemoteAddr = peer
		request.Header.Set("X-Forwarded-For", "192.0.2.7")
		_, err := source.Verify(request, event.Body)
		inboxtest.RequireEqual(t, "accepted from "+peer, err == nil, expected)
	}
}
