package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

func newEncryptionCommand() *cobra.Command {
	group := &cobra.Command{Use: "encryption", Short: "Re-encrypt stored data, and retire encryption keys"}
	store := new(storeFlags)
	store.register(group)
	group.AddCommand(newReencryptCommand(store), newForgetKeyCommand(store))
	return group
}

func newReencryptCommand(store *storeFlags) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "reencrypt",
		Short: "Encrypt all stored content with the first key",
		Long: `Encrypt all stored content that is plaintext or has an older key with the first of encryption.keys,
and report which keys can then be removed. Servers keep running, and must all have that key first.
If it is interrupted, run it again: it skips what it has rewritten.`,
		Example: `  hookwell encryption reencrypt
  hookwell encryption reencrypt --database hookwell.db --encryption-key env:NEW_KEY --encryption-key env:OLD_KEY`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	cmd.RunE = store.withOps(func(cmd *cobra.Command, o *ops.Ops, _ []string) error {
		progress := newProgress(cmd)
		result, err := o.Reencrypt(cmd.Context(), func(r ops.Reencryption) {
			progress.printLine(func() string {
				return fmt.Sprintf("%d of %d events scanned, %d rows rewritten", r.ScannedEvents, r.TotalEvents, r.RewrittenRows)
			})
		})
		progress.clearLine()
		switch {
		case err != nil:
			return err
		case asJSON:
			return printJSONLine(cmd.OutOrStdout(), result)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), formatReencryption(result))
		return err
	})
	return cmd
}

func formatReencryption(r ops.Reencryption) string {
	text := fmt.Sprintf("Scanned %s, and rewrote %s with the first key (ID %s).",
		formatCount(int(r.ScannedEvents), "event"), formatCount(int(r.RewrittenRows), "row"), r.KeyID)
	if r.UnreadableRows > 0 {
		text += fmt.Sprintf("\nSkipped %s, damaged or encrypted with a forgotten key.", formatCount(int(r.UnreadableRows), "row"))
	}
	if len(r.RemovableKeyIDs) > 0 {
		text += fmt.Sprintf("\nEvery other key (ID %s) can be removed from encryption.keys. Earlier backups still need theirs.",
			strings.Join(r.RemovableKeyIDs, ", "))
	}
	return text
}

func newForgetKeyCommand(store *storeFlags) *cobra.Command {
	var confirmed bool
	cmd := &cobra.Command{
		Use:   "forget KEY_ID",
		Short: "Let the database open without a key that was lost",
		Long: `Let the database open without a key that was lost. The error at startup gives the key's ID.
The events that it encrypted stay unreadable, and their deliveries stay pending until they are discarded.`,
		Example: "  hookwell encryption forget 0123456789abcdef --yes",
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().BoolVar(&confirmed, "yes", false, "confirm that the key is lost")
	cmd.RunE = store.withOps(func(cmd *cobra.Command, o *ops.Ops, args []string) error {
		if !confirmed {
			return usagef("the events that this key encrypted stay unreadable: pass --yes if the key is lost")
		}
		if err := o.ForgetEncryptionKey(cmd.Context(), args[0]); err != nil {
			return err
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "The database no longer requires the key with ID %s.\n", args[0])
		return err
	})
	return cmd
}
