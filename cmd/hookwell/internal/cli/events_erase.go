package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

var errErased = errors.New("the event's content was erased")

func newEventsEraseCommand(store *storeFlags) *cobra.Command {
	a := &eventsAction{verb: "Erase", pastTense: "Erased", apply: (*ops.Ops).Erase, isErasure: true}
	a.explainUnchanged = func(r ops.Result) string {
		if r.Matched == r.Changed {
			return ""
		}
		return fmt.Sprintf(" Skipped %s: already erased.", formatCount(r.Matched-r.Changed, "event"))
	}
	return a.register(&cobra.Command{
		Use:   "erase [ID...]",
		Short: "Remove the content of events, irreversibly",
		Long: `Remove the body, headers and query of the selected events, and their attempts' output and errors.
All their pending and dead deliveries are discarded, and cannot be replayed. A resend is still a duplicate.
On SQLite, the file's free space and write-ahead log are then overwritten, even if no event matches.
PostgreSQL keeps old row versions until a vacuum, and in its WAL. Backups and exports are not changed.`,
		Example: `  hookwell events erase --search cus_123 --dry-run
  hookwell events erase --source payments --search cus_123 --yes
  hookwell events erase evt_123`,
	}, store)
}
