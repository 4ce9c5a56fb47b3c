package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

func newTokensCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "tokens",
		Short: "Create, list and revoke tokens for the dashboard, the API and metrics",
		Long:  "These commands open the database directly. Every running instance applies a change within two seconds.",
	}
	store := new(storeFlags)
	store.register(group)
	group.AddCommand(newTokensCreateCommand(store), newTokensListCommand(store), newTokensRevokeCommand(store))
	return group
}

func newTokensCreateCommand(store *storeFlags) *cobra.Command {
	var token ops.Token
	cmd := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Create a token and print it",
		Long: `Create a token and print it. Only its hash is stored, so it cannot be shown again.

Roles:
  metrics    reads /metrics
  viewer     reads status, events and attempts, but no body, header or output
  operator   also reads bodies, replays, discards, pauses and resumes
  consumer   is limited to its --destination or --source
  admin      has every permission`,
		Example: `  hookwell tokens create prometheus --role metrics > prometheus.token
  hookwell tokens create on-call --role operator`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var roles []string
	for _, role := range ops.Roles() {
		roles = append(roles, string(role))
	}
	cmd.Flags().StringVar((*string)(&token.Role), "role", "", "the token's `role`: one of "+strings.Join(roles, ", "))
	cmd.Flags().StringVar(&token.Destination, "destination", "", "the `destination` of a consumer")
	cmd.Flags().StringVar(&token.Source, "source", "", "the `source` of a consumer")
	_ = cmd.MarkFlagRequired("role") // The flag exists.
	registerCompletion(cmd, "role", func() []string { return roles })
	cmd.RunE = store.withOps(func(cmd *cobra.Command, o *ops.Ops, args []string) error {
		token.Name = args[0]
		secret, err := o.CreateToken(cmd.Context(), token)
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), secret)
		}
		return err
	})
	return cmd
}

func newTokensListCommand(store *storeFlags) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "list", Short: "List the tokens, without their secrets", Example: "  hookwell tokens list", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each token")
	cmd.RunE = store.withOps(func(cmd *cobra.Command, o *ops.Ops, _ []string) error {
		tokens, err := o.ListTokens(cmd.Context())
		if err != nil {
			return err
		}
		if asJSON {
			return printJSONLines(cmd.OutOrStdout(), tokens)
		}
		if len(tokens) == 0 {
			cmd.PrintErrln("There are no tokens. To create one: hookwell tokens create NAME --role ROLE")
			return nil
		}
		table := newTextTable(cmd.OutOrStdout())
		table.addRow("NAME", "ROLE", "DESTINATION", "SOURCE", "CREATED")
		for _, t := range tokens {
			table.addRow(t.Name, string(t.Role), t.Destination, t.Source, formatLocalTime(t.CreatedAt))
		}
		return table.Flush()
	})
	return cmd
}

func newTokensRevokeCommand(store *storeFlags) *cobra.Command {
	return &cobra.Command{
		Use:               "revoke NAME",
		Short:             "Revoke a token and end its sessions",
		Example:           "  hookwell tokens revoke on-call",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: store.withOps(func(cmd *cobra.Command, o *ops.Ops, args []string) error {
			err := o.RevokeToken(cmd.Context(), args[0])
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Revoked %s. Every instance rejects it and its sessions within two seconds.\n", args[0])
			}
			return err
		}),
	}
}
