package catalog_test

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell"
)

const multipartContentType = "multipart/form-data; boundary=b"

// encodeMultipartForm encodes alternating names and values, for multipartContentType.
func encodeMultipartForm(namesAndValues ...string) string {
	var body strings.Builder
	for field := range slices.Chunk(namesAndValues, 2) {
		fmt.Fprintf(&body, "--b\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n", field[0], field[1])
	}
	return body.String() + "--b--\r\n"
}

func TestMailgunForwardUpdatesParentSignature(t *testing.T) {
	p := newProvider(t, "mailgun", withSecrets(secret))
	timestamp := strconv.FormatInt(p.clock.Now().Unix(), 10)
	signature := hex.EncodeToString(computeMAC(sha256.New, secret, timestamp+"t1"))
	for format, request := range map[string]testRequest{
		"JSON": newJSONPost(fmt.Sprintf(`{"signature":{"timestamp":%q,"token":"t1","signature":"00","parent-signature":%q}}`, timestamp, signature)),
		"form": newFormPost("timestamp=" + timestamp + "&token=t1&signature=00&parent-signature=" + signature),
		"multipart": newJSONPost(encodeMultipartForm("timestamp", timestamp, "token", "t1", "signature", "00", "parent-signature", signature)).
			withHeader("Content-Type", multipartContentType),
	} {
		event := must(request.verifyWith(p.source))
		event.Time = event.Time.Add(24 * time.Hour)
		forwarded := p.signEvent(event)
		getField := forwarded.toHTTPRequest().PostFormValue
		if format == "JSON" {
			getField = func(name string) string { return gjson.Get(forwarded.body, "signature."+name).Str }
		}
		expected := hex.EncodeToString(computeMAC(sha256.New, secret, strconv.FormatInt(event.Time.Unix(), 10)+getField("token")))
		if getField("signature") != expected || getField("parent-signature") != expected {
			t.Errorf("%s: expected both signatures to be %s in %s", format, expected, forwarded.body)
		}
	}
}

func TestMailgunForwardAddsNoParentSignature(t *testing.T) {
	if body := newProvider(t, "mailgun").signSample("").body; strings.Contains(body, "parent-signature") {
		t.Errorf("unexpected parent-signature in %s", body)
	}
}

func TestMailgunForwardKeepsAttachment(t *testing.T) {
	const attachment = "\x00\xff\r\n--a=\r\n"
	p := newProvider(t, "mailgun")
	body := encodeMultipartForm("attachment-1", attachment, "subject", "Receipt")
	request := p.signEvent(hookwell.Event{Header: http.Header{"Content-Type": {multipartContentType}}, Body: []byte(body)})
	p.newReceiver().assertAccepted(request)
	if actual := request.toHTTPRequest().PostFormValue("attachment-1"); actual != attachment {
		t.Errorf("attachment = %q, expected %q", actual, attachment)
	}
}
