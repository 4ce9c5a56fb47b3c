package remote_test

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/catalog"
	"github.com/go-hookwell/hookwell/internal/remote"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

func issueAppleCertificate(parent *testCertificate, isCA bool, oidSuffix ...int) *testCertificate {
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: time.Now().Add(-time.Hour), NotAfter: getNextYear(),
		IsCA: isCA, BasicConstraintsValid: true,
	}
	if oidSuffix != nil {
		template.ExtraExtensions = []pkix.Extension{{Id: append(asn1.ObjectIdentifier{1, 2, 840, 113635, 100, 6}, oidSuffix...), Value: asn1.NullBytes}}
	}
	key := generateECKey()
	if parent == nil {
		parent = &testCertificate{template, key}
	}
	return &testCertificate{must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, parent.Certificate, key.Public(), parent.key)))), key}
}

func TestAppStore(t *testing.T) {
	root, otherRoot := issueAppleCertificate(nil, true), issueAppleCertificate(nil, true)
	intermediate, issuerWithoutOID, otherIntermediate := issueAppleCertificate(root, true, 2, 1), issueAppleCertificate(root, true), issueAppleCertificate(otherRoot, true, 2, 1)
	leaf := issueAppleCertificate(intermediate, false, 11, 1)
	app := fields{"bundleId": "com.example.app", "environment": "Production", "appAppleId": 7}
	signNotification := func(changes fields, chain ...*testCertificate) string {
		var x5c [][]byte
		for _, c := range chain {
			x5c = append(x5c, c.Raw)
		}
		payload := mergeFields(fields{"notificationUUID": "n-1", "notificationType": "REFUND", "signedDate": time.Now().UnixMilli(), "data": app}, changes)
		return encodeJSON(fields{"signedPayload": signToken(jose.ES256, chain[0].key, map[jose.HeaderKey]any{"x5c": x5c}, payload)})
	}
	all := catalog.All()
	def := all[slices.IndexFunc(all, func(d scheme.Def) bool { return d.Name == "appstore" })]
	def.Custom = remote.NewAppStoreWithRoot(fmt.Sprintf("%x", sha256.Sum256(root.Raw)))
	verifier := must(scheme.New(def, scheme.Config{Options: map[string]string{"bundle_id": "com.example.app", "app_id": "7"}, Now: time.Now}))

	validBody := signNotification(nil, leaf, intermediate, root)
	for name, c := range map[string]struct{ body, expected string }{
		"valid":                      {validBody, ""},
		"a summary":                  {signNotification(fields{"data": nil, "summary": app}, leaf, intermediate, root), ""},
		"another app":                {signNotification(fields{"data": mergeFields(app, fields{"bundleId": "com.example.other"})}, leaf, intermediate, root), scheme.WrongAccount},
		"another Apple ID":           {signNotification(fields{"data": mergeFields(app, fields{"appAppleId": 8})}, leaf, intermediate, root), scheme.WrongAccount},
		"the sandbox":                {signNotification(fields{"data": mergeFields(app, fields{"environment": "Sandbox"})}, leaf, intermediate, root), scheme.WrongAccount},
		"an untrusted root":          {signNotification(nil, issueAppleCertificate(otherIntermediate, false, 11, 1), otherIntermediate, otherRoot), scheme.SignatureMismatch},
		"an issuer outside the root": {signNotification(nil, issueAppleCertificate(otherIntermediate, false, 11, 1), otherIntermediate, root), scheme.SignatureMismatch},
		"a leaf outside the chain":   {signNotification(nil, issueAppleCertificate(otherIntermediate, false, 11, 1), intermediate, root), scheme.SignatureMismatch},
		"a key other than the leaf":  {signNotification(nil, &testCertificate{leaf.Certificate, generateECKey()}, intermediate, root), scheme.SignatureMismatch},
		"a leaf without the OID":     {signNotification(nil, issueAppleCertificate(intermediate, false), intermediate, root), scheme.SignatureMismatch},
		"an issuer without the OID":  {signNotification(nil, issueAppleCertificate(issuerWithoutOID, false, 11, 1), issuerWithoutOID, root), scheme.SignatureMismatch},
		"a short chain":              {signNotification(nil, leaf, intermediate), scheme.SignatureMismatch},
		"signed before NotBefore":    {signNotification(fields{"signedDate": 1e12}, leaf, intermediate, root), scheme.SignatureMismatch},
		"an extra field":             {strings.TrimSuffix(validBody, "}") + `,"notificationType":"forged"}`, scheme.SignatureMissing},
		"a second JWS":               {`{"signedPayload":"e30.e30.e30",` + validBody[1:], scheme.SignatureMissing},
	} {
		var result scheme.Result
		actual := ""
		if err := verifier.Verify(newRequest("/", c.body), []byte(c.body), false, &result); err != nil {
			actual = scheme.AsFailure(err).Reason
		}
		if actual != c.expected || actual == "" && (result.ID != "n-1" || result.Type != "REFUND") {
			t.Errorf("%s: got %q and %+v, expected %q", name, actual, result, c.expected)
		}
	}
	// The built-in scheme trusts only Apple's root.
	assertRead(t, newMockProvider(t, "appstore", nil, http.NotFound).source, newRequest("/", validBody), hookwell.ReasonSignatureMismatch)
	if payload := must(hookwell.Event{Body: []byte(validBody)}.JSON()); !bytes.Contains(payload, []byte(`"REFUND"`)) {
		t.Errorf("JSON returned %s", payload)
	}
}
