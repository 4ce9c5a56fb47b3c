package postgres_test

import (
	"crypto/rand"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
)

func TestConcurrentAppendsShareConnectionsAtTheServersLimit(t *testing.T) {
	adminURL, role, password := pgtest.URL(t), "limited_"+strings.ToLower(rand.Text()), rand.Text()
	schema := pgtest.QueryValue[string](t, adminURL, `SELECT current_schema()`)
	pgtest.Exec(t, adminURL, `CREATE ROLE `+role+` LOGIN PASSWORD '`+password+`' CONNECTION LIMIT 3; GRANT ALL ON SCHEMA `+schema+` TO `+role)
	t.Cleanup(func() { pgtest.Exec(t, adminURL, `DROP OWNED BY `+role+`; DROP ROLE `+role) })
	limitedURL := inboxtest.Must(url.Parse(adminURL))
	limitedURL.User = url.UserPassword(role, password)
	store := openStore(t, limitedURL.String())
	appendRecords(t, store, newRecords(1, 0))

	var appends errgroup.Group
	for range driver.MaxConcurrentAppends {
		appends.Go(func() error {
			_, err := store.Append(t.Context(), time.Time{}, newRecords(20, 2))
			return err
		})
	}
	inboxtest.RequireNoError(t, appends.Wait())
}
