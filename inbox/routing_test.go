package inbox_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestRejectsInvalidConfiguration(t *testing.T) {
	pay := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "pay", Scheme: "standard"})
	type d = inbox.Destination
	for expectedError, invalidate := range map[string]func(*d){
		"name must be 1 to 64":      func(d *d) { d.Name = "@pay" },
		`no source is named "shop"`: func(d *d) { d.Source = "shop" },
		"the name is taken":         func(d *d) { d.Name = "good" },
		"no handler":                func(d *d) { d.Handler = nil },
		"a type pattern is empty":   func(d *d) { d.Types = []string{"a", ""} },
		"concurrency must be":       func(d *d) { d.Concurrency = -1 },
		"timeout must be >= 0":      func(d *d) { d.Timeout = -1 },
		"requires an ordering key":  func(d *d) { d.Debounce = time.Second },
		"limit is shorter":          func(d *d) { d.OrderBy, d.Debounce, d.DebounceLimit = inbox.InOrder, 2, 1 },
		"rate requires":             func(d *d) { d.Rate.N = 5 },
		"attempts must be >= 0":     func(d *d) { d.Retry.Attempts = -1 },
		"retry delay is shorter":    func(d *d) { d.Retry = inbox.Retry{Initial: 2, Max: 1} },
	} {
		bad := d{Name: "bad", Source: "pay", Handler: inboxtest.NewHandler(nil)}
		invalidate(&bad)
		err := inbox.Check([]*hookwell.Source{pay}, []d{{Name: "good", Source: "pay", Handler: inboxtest.NewHandler(nil)}, bad})
		inboxtest.RequireErrorContains(t, err, expectedError)
		inboxtest.RequireErrorContains(t, err, bad.Name)
	}
	store := &faultyStore{}
	for expectedError, c := range map[string]inbox.Config{
		"Store is nil":            {},
		"a source is nil":         {Store: store, Sources: []*hookwell.Source{nil}},
		`"pay": the name is take`: {Store: store, Sources: []*hookwell.Source{pay, pay}},
		"cannot be renewed":       {Store: store, Lease: time.Millisecond},
		"must be >= 0":            {Store: store, StopGrace: -1},
	} {
		_, err := inbox.New(c)
		inboxtest.RequireErrorContains(t, err, expectedError)
	}
}

func TestTypePatternWildcard(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringOfN(rapid.RuneFrom([]rune(`aab.**?\`)), 1, 5, -1).Draw(t, "pattern")
		fill := rapid.StringOfN(rapid.RuneFrom([]rune(`ab.?\`)), 0, 2, -1)
		expected := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		expanded := strings.ReplaceAll(pattern, "*", fill.Draw(t, "fill"))
		d := inbox.Destination{Types: []string{"other", pattern}}
		for _, text := range []string{expanded, expanded[len(expanded)/2:], expanded + "b", strings.ReplaceAll(expanded, "?", "a")} {
			if m, err := d.Match(inbox.Event{Event: hookwell.Event{Type: text}}); err != nil || m.Selected != expected.MatchString(text) {
				t.Fatalf("%q against %q: %+v, %v", pattern, text, m, err)
			}
		}
	})
}

func TestFieldReturnsLiteralText(t *testing.T) {
	for body, expected := range map[string]string{
		`{"a":{"b":"cus_1"}}`: "cus_1", `{"a":{"b":9007199254740993}}`: "9007199254740993",
		`{"a":{"b":null}}`: "", `{"a":"text"}`: "", "not JSON": "",
	} {
		key, err := inbox.Field("a.b")(inbox.Event{Event: hookwell.Event{Body: []byte(body)}})
		inboxtest.RequireNoError(t, err)
		inboxtest.RequireEqual(t, body, key, expected)
	}
}

func TestRoutingErrorMarksOneDeliveryDead(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{},
			inbox.Destination{Name: "a", Handler: inboxtest.NewHandler(nil), When: func(inbox.Event) (bool, error) { return false, errHandler }},
			inbox.Destination{Name: "b", Handler: inboxtest.NewHandler(nil), OrderBy: func(inbox.Event) (string, error) { panic("boom") }},
			inbox.Destination{Name: "c", Handler: inboxtest.NewHandler(nil), When: func(e inbox.Event) (bool, error) { return e.ID == "selected", nil }},
			inbox.Destination{Name: "d", Handler: inboxtest.NewHandler(nil), When: func(e inbox.Event) (bool, error) { return e.ID != "selected", nil }},
		)
		f.sendIDs("selected")
		f.Drain()
		f.requireStates(driver.Dead, driver.Dead, driver.Done)
		inboxtest.RequireEqual(t, "routing errors", f.queryColumn(`SELECT fault FROM @deliveries WHERE state = 0 ORDER BY destination`),
			[]string{"when: the handler failed", "routing panicked: boom"})
	})
}

func TestReconfigureWithAttemptsInFlight(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var before, after attemptRecorder
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: before.Wrap(newSlowHandler(time.Second)), Concurrency: 1})
		mounted := f.Handler(f.Source)
		f.startWorker()
		f.sendIDs("a", "b")
		advanceTime(0)
		oldSecret := f.NewRequest(hookwell.Event{})
		f.Source = f.newSource(hookwell.SourceConfig{})
		inboxtest.RequireNoError(t, f.reconfigureDestinations(inbox.Destination{Handler: after.Wrap(nil), Concurrency: 1}))
		inboxtest.RequireEqual(t, "the old secret", inboxtest.Serve(mounted, oldSecret).Code, 401)
		inboxtest.RequireEqual(t, "the new secret", inboxtest.Serve(mounted, f.NewRequest(hookwell.Event{ID: "c"})).Code, 204)
		advanceTime(0)
		after.requireAttempts(t)
		advanceTime(time.Second)
		before.requireAttempts(t, "a#1")
		after.requireAttempts(t, "b#1", "c#1")
		f.requireAttemptErrors("", "", "")
	})
}

func TestInvalidReconfigureKeepsConfiguration(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: inboxtest.NewHandler(nil)})
		inboxtest.RequireErrorContains(t, f.Reconfigure(nil, f.WithDefaults(inbox.Destination{Handler: inboxtest.NewHandler(nil)}), inbox.Retention{}), "no source")
		f.sendIDs("a")
		f.Drain()
		f.requireStates(driver.Done)
	})
}

func TestRemovedDestinationKeepsPendingDeliveries(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		app := inbox.Destination{Handler: newSlowHandler(20 * time.Second), Concurrency: 1}
		f.openInbox(inbox.Config{}, app)
		f.startWorker()
		f.sendIDs("a", "b")
		advanceTime(0)
		inboxtest.RequireNoError(t, f.reconfigureDestinations())
		f.newPeer(inbox.Config{}).startWorker()
		advanceTime(45 * time.Second)
		f.requireStates(driver.Done, driver.Ready)
		inboxtest.RequireNoError(t, f.reconfigureDestinations(app))
		advanceTime(20 * time.Second)
		f.requireAttemptErrors("", "")
	})
}
