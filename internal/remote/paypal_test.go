package remote_test

import (
	"crypto"
	"fmt"
	"hash/crc32"
	"net/http"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
)

func TestPayPal(t *testing.T) {
	const (
		certificateURL = "https://api.paypal.com/v1/notifications/certs/CERT-1"
		body           = `{"id":"WH-1","event_type":"PAYMENT.SALE.COMPLETED"}`
		name           = "messageverificationcerts.paypal.com"
	)
	timestamp := time.Now().Add(-48 * time.Hour).UTC().Format(time.RFC3339)
	newTransmission := func(id, webhook, certificateURL string) *http.Request {
		return newRequest("/", body, "Paypal-Transmission-Id", id, "Paypal-Transmission-Time", timestamp, "Paypal-Cert-Url", certificateURL, "Paypal-Auth-Algo", "SHA256withRSA",
			"Paypal-Transmission-Sig", signRSA(crypto.SHA256, fmt.Sprintf("%s|%s|%s|%d", id, timestamp, webhook, crc32.ChecksumIEEE([]byte(body)))))
	}
	options := map[string]string{"webhook_id": "OURS"}
	p := newMockProvider(t, "paypal", options, serveCertificate(name, getNextYear()))
	first := assertRead(t, p.source, newTransmission("t-1", "OURS", certificateURL), "")
	second := assertRead(t, p.source, newTransmission("t-2", "OURS", certificateURL), "")
	a, sealed := p.source.Seal(first)
	if b, _ := p.source.Seal(second); !sealed || a == b || first.ID != "WH-1" {
		t.Errorf("id %q, sealed %v, same seal %v", first.ID, sealed, a == b)
	}
	assertRead(t, p.source, newTransmission("t-1", "THEIRS", certificateURL), hookwell.ReasonSignatureMismatch)
	for _, invalidURL := range []string{
		"https://api.paypal.com.example.com/v1/notifications/certs/C", "https://www.paypal.com/v1/notifications/certs/C",
		"http://api.paypal.com/v1/notifications/certs/C", certificateURL + "/../../x", certificateURL + "?x",
	} {
		assertRead(t, p.source, newTransmission("t-1", "OURS", invalidURL), hookwell.ReasonSignatureMalformed)
	}
	p.assertFetchCount(1)

	for _, handler := range []http.HandlerFunc{serveCertificate("example.com", getNextYear()), serveCertificate(name, time.Now().AddDate(0, -1, 0))} {
		assertRead(t, newMockProvider(t, "paypal", options, handler).source, newTransmission("t-1", "OURS", certificateURL), hookwell.ReasonSignatureMismatch)
	}
}
