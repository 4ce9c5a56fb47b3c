package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

func newAuditCommand() *cobra.Command {
	group := &cobra.Command{Use: "audit", Short: "Read the audit log"}
	store := new(storeFlags)
	store.register(group)
	group.AddCommand(newAuditListCommand(store))
	return group
}

func newAuditListCommand(store *storeFlags) *cobra.Command {
	var (
		filter ops.AuditFilter
		limit  uint32
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List who changed or read what, newest first",
		Example: `  hookwell audit list --since 7d --action read_body
  hookwell audit list --json > audit.jsonl`,
		Args: cobra.NoArgs,
	}
	addFilterFlag(cmd, "actor", "only records of this token or user `name`", func(s string) error { filter.Actor = s; return nil })
	addFilterFlag(cmd, "action", "only records of this `action`, such as replay or read_body", func(s string) error { filter.Action = ops.AuditAction(s); return nil })
	addFilterFlag(cmd, "since", "only records of this `time` or later: 2h, 7d or 2030-01-31", func(s string) (err error) {
		filter.Since, err = parseTime(s, time.Now())
		return err
	})
	cmd.Flags().Uint32Var(&limit, "limit", 0, "the maximum `count` of records; all by default")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each record")
	cmd.RunE = store.withOps(func(cmd *cobra.Command, o *ops.Ops, _ []string) error {
		for printedCount := 0; ; {
			if filter.Limit = ops.MaxLimit; limit > 0 {
				filter.Limit = int(min(limit-uint32(printedCount), ops.MaxLimit))
			}
			page, err := o.ListAudit(cmd.Context(), filter)
			switch {
			case err != nil:
			case asJSON:
				err = printJSONLines(cmd.OutOrStdout(), page.Records)
			case printedCount+len(page.Records) == 0:
				cmd.PrintErrln("No audit record matches.")
			default:
				err = printAuditTable(cmd.OutOrStdout(), page.Records, printedCount == 0)
			}
			if printedCount += len(page.Records); err != nil || page.Next == "" || printedCount == int(limit) {
				return err
			}
			filter.Cursor = page.Next
		}
	})
	return cmd
}

func printAuditTable(w io.Writer, records []ops.AuditRecord, withHeader bool) error {
	table := newTextTable(w)
	if withHeader {
		table.addRow("TIME", "ACTOR", "ADDRESS", "ACTION", "TARGET")
	}
	for _, r := range records {
		table.addRow(formatLocalTime(r.At), r.Actor, r.Address, string(r.Action), r.Target)
	}
	return table.Flush()
}

func printJSONLines[T any](w io.Writer, values []T) error {
	for _, value := range values {
		if err := printJSONLine(w, value); err != nil {
			return err
		}
	}
	return nil
}
