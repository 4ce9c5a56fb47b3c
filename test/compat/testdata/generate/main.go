// Command generate writes the schemes.* fixtures. It must be built from the source of
// a release, and needs a PostgreSQL database that has no schema hookwell_released:
//
//	git archive f242412 | tar -x -C "$SOURCE" && cp -r internal/released/testdata/generate "$SOURCE"
//	cd "$SOURCE" && go run ./generate "$OUTPUT_DIRECTORY" "$DATABASE_URL"
//
// Every shared secret is an encoding of exampleSecret. No private key is saved.
package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/postgres"
	"github.com/go-hookwell/hookwell/sqlite"
)

const exampleSecret = "example-secret-for-test-fixtures"

var (
	ctx       = context.Background()
	clock     = hookwelltest.NewClock()
	logger    = slog.New(slog.DiscardHandler)
	startTime = time.Date(2027, 1, 1, 12, 0, 0, 123456789, time.UTC)
)

// A testCase is a source that has received one request.
type testCase struct {
	Name, Scheme, Mode, URL, ID string
	Secrets                     []string
	Options                     map[string]string
	DedupeBody                  bool
	// Resends are those requests that the release itself treats as duplicates.
	Resends []request

	event  hookwell.Event
	source *hookwell.Source
	// requests are the original and a retry that is signed an hour later.
	requests [2]request
}

type request struct {
	Time        time.Time
	Method, URL string
	Header      http.Header
	Body        []byte
}

func main() {
	directory, url := os.Args[1], os.Args[2]
	cases := listCases()
	for _, c := range cases {
		c.sign()
	}
	temporary := must(os.MkdirTemp("", "fixtures"))
	defer os.RemoveAll(temporary)
	path := filepath.Join(temporary, "schemes.db")
	stores := map[string]interface {
		inbox.Store
		io.Closer
	}{
		"sqlite":   must(sqlite.Open(ctx, path)),
		"postgres": must(postgres.Open(ctx, url, postgres.Schema("hookwell_released"))),
	}
	for name, store := range stores {
		receiveOriginals(store, cases)
		var export bytes.Buffer
		must(ops.New(store).Export(ctx, &export, ops.Filter{}, nil))
		writeCompressed(directory, "schemes."+name+".jsonl", export.Bytes())
		check(store.Close())
	}
	writeCompressed(directory, "schemes.db", must(os.ReadFile(path)))
	dump := must(exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", "--schema", "hookwell_released", url).Output())
	writeCompressed(directory, "schemes.sql", regexp.MustCompile(`(?m)^\\.*\n`).ReplaceAll(dump, nil))

	store := must(sqlite.OpenMemory(ctx))
	box := receiveOriginals(store, cases)
	countEvents := func() int { return must(ops.New(store).Count(ctx, ops.Filter{}, 0)).Events }
	for _, c := range cases {
		for _, r := range c.requests {
			before := countEvents()
			if send(box, r); countEvents() == before {
				c.Resends = append(c.Resends, r)
			}
		}
	}
	writeCompressed(directory, "schemes.json", must(json.Marshal(cases)))
}

func listCases() (cases []*testCase) {
	for _, info := range hookwell.Schemes() {
		if len(info.Modes) == 0 {
			info.Modes = []string{""}
		}
		for _, mode := range info.Modes {
			cases = append(cases, &testCase{Name: strings.TrimSuffix(info.Name+"."+mode, "."), Scheme: info.Name, Mode: mode})
		}
	}
	add := func(scheme, name, id, body string, headers ...string) {
		header := http.Header{"Content-Type": {"application/json"}}
		for i := 0; i < len(headers); i += 2 {
			header.Set(headers[i], headers[i+1])
		}
		cases = append(cases, &testCase{Name: scheme + "." + name, Scheme: scheme, ID: id, event: hookwell.Event{Body: []byte(body), Header: header}})
	}
	const form, order = "application/x-www-form-urlencoded", `{"id":"order-1","type":"order.paid"}`
	add("twilio", "token", "", "MessageSid=SM1&MessageStatus=delivered", "Content-Type", form, "I-Twilio-Idempotency-Token", "retry-1")
	add("meta", "whatsapp", "", `{"object":"whatsapp_business_account","entry":[{"id":"1","changes":[{"field":"messages","value":{"messages":[{"id":"wamid.1","type":"text"}]}}]}]}`)
	add("x", "activity", "", `{"data":{"event_uuid":"1","event_type":"profile.update.bio"}}`)
	add("hubspot", "batch", "", `[{"eventId":1,"portalId":5,"subscriptionType":"contact.creation"},{"eventId":2,"portalId":5,"subscriptionType":"contact.propertyChange"}]`)
	add("sendgrid", "batch", "", `[{"sg_event_id":"1","event":"open"},{"sg_event_id":"2","event":"click"}]`)
	add("sendgrid", "missing-id", "", `[{"sg_event_id":"1","event":"open"},{"event":"bounce"}]`)
	add("box", "no-id", "", `{"trigger":"FILE.UPLOADED"}`)
	add("stripe", "object-id", "", order)
	for _, scheme := range []string{"stripe", "github"} {
		add(scheme, "gzip", "body.id", string(compress([]byte(order))), "Content-Encoding", "gzip")
		add(scheme, "bom", "body.id", "\ufeff"+order)
		add(scheme, "multipart", "body.id", "--b\r\nContent-Disposition: form-data; name=\"id\"\r\n\r\norder-1\r\n--b--\r\n", "Content-Type", "multipart/form-data; boundary=b")
		add(scheme, "semicolon", "body.txn", "txn=t2&status=paid&name=a;b", "Content-Type", form)
	}
	for _, c := range cases {
		deduplicated := *c
		deduplicated.Name, deduplicated.DedupeBody = c.Name+".dedupe", true
		if c.sign(); c.event.Body != nil || c.source.Items(c.verify())[0].ID == "" {
			cases = append(cases, &deduplicated)
		}
	}
	return cases
}

// sign sets the case's source and requests.
func (c *testCase) sign() {
	info := must(hookwell.LookupScheme(c.Scheme, c.Mode))
	c.URL, c.Options = "https://hooks.example.com/webhooks/"+c.Name, map[string]string{}
	for _, o := range info.Options {
		if o.Required {
			c.Options[o.Name] = o.Example
		}
	}
	config := hookwell.SourceConfig{
		Name: c.Name, Scheme: c.Scheme, Mode: c.Mode, URL: c.URL, ID: c.ID, Options: c.Options, DedupeBody: c.DedupeBody,
		Clock: clock, Logger: logger,
	}
	newSource := func(secret string) (*hookwell.Source, error) {
		config.Secrets = []string{secret}
		return hookwell.NewSource(config)
	}
	signing, verifying, err := hookwell.GenerateSecret(config)
	check(err)
	if signing == verifying {
		encoded := base64.StdEncoding.EncodeToString([]byte(exampleSecret))
		for _, signing = range []string{exampleSecret, "whsec_" + encoded, hex.EncodeToString([]byte(exampleSecret)), encoded, "example:" + exampleSecret} {
			if _, err := newSource(signing); err == nil {
				break
			}
		}
		verifying = signing
	}
	signer := must(newSource(signing))
	c.source, c.Secrets = must(newSource(verifying)), []string{verifying}
	clock.Set(startTime)
	e := c.event
	if e.Body == nil {
		e = signer.Sample("1042", "")
	}
	for i := range c.requests {
		clock.Set(startTime.Add(time.Duration(i) * time.Hour))
		r := must(signer.Sign(e, ""))
		c.requests[i] = request{clock.Now(), r.Method, r.URL.String(), r.Header, must(io.ReadAll(r.Body))}
	}
}

func (c *testCase) verify() hookwell.Event {
	return must(c.source.Verify(c.requests[0].build(), c.requests[0].Body))
}

// build also sets the clock to the request's time.
func (r request) build() *http.Request {
	clock.Set(r.Time)
	built := httptest.NewRequest(cmp.Or(r.Method, http.MethodPost), r.URL, bytes.NewReader(r.Body))
	built.Header = r.Header.Clone()
	return built
}

func receiveOriginals(store inbox.Store, cases []*testCase) *inbox.Inbox {
	config := inbox.Config{Store: store, Clock: clock, Logger: logger}
	for _, c := range cases {
		config.Sources = append(config.Sources, c.source)
	}
	box := must(inbox.New(config))
	for _, c := range cases {
		send(box, c.requests[0])
	}
	return box
}

func send(box *inbox.Inbox, r request) {
	response := httptest.NewRecorder()
	if box.ServeHTTP(response, r.build()); response.Code/100 != 2 {
		check(fmt.Errorf("%s: status %d", r.URL, response.Code))
	}
}

func compress(content []byte) []byte {
	var compressed bytes.Buffer
	w := must(gzip.NewWriterLevel(&compressed, gzip.BestCompression))
	must(w.Write(content))
	check(w.Close())
	return compressed.Bytes()
}

func writeCompressed(directory, name string, content []byte) {
	check(os.WriteFile(filepath.Join(directory, name+".gz"), compress(content), 0o644))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
