package admin_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/postgres"
)

func runOnBothStores(t *testing.T, run func(*fixture)) {
	t.Run("sqlite", func(t *testing.T) { run(newFixture(t)) })
	t.Run("postgres", func(t *testing.T) {
		store := inboxtest.Must(postgres.Open(t.Context(), pgtest.URL(t)))
		t.Cleanup(func() { inboxtest.RequireNoError(t, store.Close()) })
		run(newFixtureWithStore(t, store))
	})
}

// startInstance returns a handler that shares only store, the clock and the admin token with f.
func (f *fixture) startInstance(store driver.Archive) *fixture {
	base := &inboxtest.Fixture{T: f.T, Logs: f.Logs, Inbox: &hookwelltest.Inbox{Clock: f.Clock, Ops: ops.New(store, ops.WithClock(f.Clock))}}
	other := &fixture{Fixture: base, store: f.store, token: f.token}
	other.startAdmin()
	return other
}

func (f *fixture) sendWithCookie(cookie string) httpResponse {
	return f.sendRequest("GET /api/status", "Cookie", cookie)
}

func TestRevocationEndsTokenAndSessionsOnEveryInstance(t *testing.T) {
	runOnBothStores(t, func(f *fixture) {
		other := f.startInstance(f.store)
		const create = `POST /api/tokens {"name":"on-call","role":"operator"}`
		f.assertStatus(http.StatusUnauthorized, other.sendWithToken("hookwell_"+rand.Text(), "GET /api/status")) // This fills its cache.
		var created struct{ Token string }
		inboxtest.RequireNoError(f.T, json.Unmarshal([]byte(f.sendWithToken(f.token, create).text), &created))
		f.assertStatus(http.StatusConflict, f.sendWithToken(f.token, create))
		f.assertStatus(http.StatusUnprocessableEntity, f.sendWithToken(f.token, `POST /api/tokens {"name":"a","role":"viewer","source":"payments"}`))
		cookie := getSessionCookie(f.T, f.sendRequest("POST /signin token="+created.Token))
		assertAccess := func(expected int) {
			f.T.Helper()
			f.Clock.Advance(time.Second)
			for _, instance := range []*fixture{f, other} {
				f.assertStatus(expected, instance.sendWithToken(created.Token, "GET /api/status"))
				f.assertStatus(expected, instance.sendWithCookie(cookie))
			}
		}
		assertAccess(http.StatusOK)
		f.assertStatus(http.StatusUnauthorized, f.sendWithCookie(strings.Replace(cookie, "on-call", ops.ActorAdminToken, 1)))
		stored := inboxtest.Must(f.store.ListTokens(f.T.Context()))
		f.assertStatus(http.StatusUnauthorized, f.sendWithToken(stored[0].Hash, "GET /api/status"))
		if text := f.sendAuthenticated("GET /api/tokens").text; !strings.Contains(text, "on-call") || strings.Contains(text, stored[0].Hash) || strings.Contains(text, stored[0].Salt) {
			f.T.Errorf("the list is %s", text)
		}

		f.assertStatus(http.StatusNoContent, f.sendAuthenticated("DELETE /api/tokens/on-call"))
		assertAccess(http.StatusUnauthorized)
		f.assertStatus(http.StatusNotFound, f.sendAuthenticated("DELETE /api/tokens/on-call"))
		f.assertStatus(http.StatusCreated, f.sendWithToken(f.token, create))
		assertAccess(http.StatusUnauthorized)

		const createRecord = "admin.token 127.0.0.1 create_token token=on-call role=operator"
		if got := f.listAudit(); !slices.Equal(got, []string{createRecord, "admin.token 127.0.0.1 revoke_token token=on-call", createRecord}) {
			f.T.Errorf("the audit log is %q", got)
		}
	})
}

func TestSignOutEndsOneSessionOnEveryInstance(t *testing.T) {
	runOnBothStores(t, func(f *fixture) {
		other := f.startInstance(f.store)
		for _, token := range []string{f.token, f.createToken("support", ops.RoleViewer)} {
			ended, kept := getSessionCookie(f.T, f.sendRequest("POST /signin token="+token)), getSessionCookie(f.T, f.sendRequest("POST /signin token="+token))
			f.assertStatus(http.StatusOK, other.sendWithCookie(ended))
			f.assertStatus(http.StatusSeeOther, f.sendRequest("POST /signout", "Cookie", ended))
			for _, instance := range []*fixture{f, other} {
				f.assertStatus(http.StatusUnauthorized, instance.sendWithCookie(ended))
				f.assertStatus(http.StatusOK, instance.sendWithCookie(kept))
			}
		}
	})
}

func TestSignInLinkWorksOnce(t *testing.T) {
	runOnBothStores(t, func(f *fixture) {
		link, instances := f.admin.SignInLink(""), []*fixture{f, f.startInstance(f.store)}
		f.sendRequest("HEAD " + link)
		responses := make([]httpResponse, 8)
		var requests sync.WaitGroup
		for i := range responses {
			requests.Go(func() { responses[i] = instances[i%2].sendRequest("GET " + link) })
		}
		requests.Wait()
		if responses = slices.DeleteFunc(responses, func(r httpResponse) bool { return r.StatusCode == http.StatusUnauthorized }); len(responses) != 1 {
			f.T.Fatalf("the link worked %d times", len(responses))
		}
		cookie := getSessionCookie(f.T, responses[0])
		f.assertStatus(http.StatusOK, instances[1].sendWithCookie(cookie))
		f.assertStatus(http.StatusSeeOther, f.sendRequest("GET "+link, "Cookie", cookie))

		name, value, _ := strings.Cut(cookie, "=")
		_, ticket, _ := strings.Cut(f.admin.SignInLink(""), "=")
		f.assertStatus(http.StatusUnauthorized, f.sendWithCookie(name+"="+ticket))
		f.assertStatus(http.StatusUnauthorized, f.sendRequest("GET /signin?ticket="+value))
	})
}

// countingStore counts the queries of authentication.
type countingStore struct {
	driver.Archive
	queryCount atomic.Int64
}

func (s *countingStore) ListTokens(ctx context.Context) ([]driver.Token, error) {
	s.queryCount.Add(1)
	return s.Archive.ListTokens(ctx)
}

func (s *countingStore) IsSessionEnded(ctx context.Context, id string) (bool, error) {
	s.queryCount.Add(1)
	return s.Archive.IsSessionEnded(ctx, id)
}

func TestUnknownCredentialsCauseNoQueries(t *testing.T) {
	first := newFixture(t)
	store := &countingStore{Archive: first.store}
	f := first.startInstance(store)
	cookie := getSessionCookie(t, f.sendRequest("POST /signin token="+f.token))
	for expectedCount, tokenPrefix := range []string{"", "hookwell_"} {
		for range 20 {
			f.assertStatus(http.StatusUnauthorized, f.sendWithToken(tokenPrefix+rand.Text(), "GET /api/status"))
			f.assertStatus(http.StatusUnauthorized, f.sendWithCookie(cookie+"0"))
		}
		if count := store.queryCount.Load(); count != int64(expectedCount) {
			t.Errorf("with the prefix %q: %d queries, expected %d", tokenPrefix, count, expectedCount)
		}
	}
}

func TestOnlyMetricsTokenSurvivesStoreOutage(t *testing.T) {
	f := newFixture(t)
	metrics, admin := f.createToken("prometheus", ops.RoleMetrics), f.createToken("owner", ops.RoleAdmin)
	f.assertStatus(http.StatusOK, f.sendWithToken(admin, "GET /metrics"))
	inboxtest.RequireNoError(t, f.store.Close())
	f.Clock.Advance(time.Second)
	f.assertStatus(http.StatusServiceUnavailable, f.sendWithToken(admin, "GET /metrics"))
	f.assertStatus(http.StatusOK, f.sendWithToken(metrics, "GET /metrics"))
	f.assertStatus(http.StatusOK, f.sendAuthenticated("GET /metrics"))
}

func TestSignOutWithoutSessionSetsNoCookie(t *testing.T) {
	f := newFixture(t)
	response := f.sendRequest("POST /signout")
	f.assertStatus(http.StatusSeeOther, response)
	if cookie := response.Header.Get("Set-Cookie"); cookie != "" {
		t.Errorf("Set-Cookie is %q, expected none: its name is derived from the admin token", cookie)
	}
}
