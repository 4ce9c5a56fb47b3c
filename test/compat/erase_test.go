package compat

import (
	"bytes"
	"os"
	"testing"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func TestErasesReleasedSQLiteFiles(t *testing.T) {
	forEachRelease(t, "sqlite.db", func(t *testing.T, content []byte) {
		d := restoreSQLite(t, content)
		result := inboxtest.Must(ops.New(openStore(t, d, sqlstore.ModeMigrate)).Erase(t.Context(), ops.Filter{}, ops.Action{All: true}))
		inboxtest.RequireEqual(t, "erased events", result.Changed, len(events))
		erased := append(inboxtest.Must(os.ReadFile(d.Path)), inboxtest.Must(os.ReadFile(d.Path+"-wal"))...)
		for _, text := range []string{"sha256=", "refused \xff", "when: no such field"} {
			inboxtest.RequireEqual(t, text+" is in the file before and after",
				[]bool{bytes.Contains(content, []byte(text)), bytes.Contains(erased, []byte(text))}, []bool{true, false})
		}
	})
}
