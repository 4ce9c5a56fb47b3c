package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell"
)

func newSecretCommand() *cobra.Command {
	var (
		sourceConfig hookwell.SourceConfig
		asJSON       bool
	)
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Print a new secret in a scheme's format",
		Long: `Print a new secret in a scheme's format. The default suits a destination, alerts, the admin token and encryption.keys.

If the provider signs with a private key, this prints a private key for testing: a source
that has it as a secret can both sign and verify.`,
		Example: "  hookwell secret > ledger.secret\n  hookwell secret --scheme discord --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			signing, verifying, err := hookwell.GenerateSecret(sourceConfig)
			if err != nil {
				return usageError{err}
			}
			if asJSON {
				return printJSONLine(cmd.OutOrStdout(), map[string]string{"signing": signing, "verifying": verifying})
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), signing)
			return err
		},
	}
	cmd.Flags().StringVar(&sourceConfig.Scheme, "scheme", "standard", "the `scheme`, from 'hookwell schemes'")
	cmd.Flags().StringVar(&sourceConfig.Mode, "mode", "", "the scheme's `mode`, if it has several")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON: signing, and verifying, which for a key pair is the public key")
	registerCompletion(cmd, "scheme", listSchemeNames)
	return cmd
}
