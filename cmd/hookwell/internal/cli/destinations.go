package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

func newDestinationsCommand() *cobra.Command {
	group := &cobra.Command{Use: "destinations", Short: "Pause and resume deliveries"}
	store := new(storeFlags)
	store.register(group)
	addSubcommand := func(verb, short, successFormat string, apply func(*ops.Ops, context.Context, string) error) {
		group.AddCommand(&cobra.Command{
			Use:     verb + " NAME",
			Short:   short,
			Example: "  hookwell destinations " + verb + " billing",
			Args:    cobra.ExactArgs(1),
			ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
				if cfg, err := store.loadConfig(); err == nil && len(args) == 0 {
					names = slices.Sorted(maps.Keys(cfg.Destinations))
				}
				return names, cobra.ShellCompDirectiveNoFileComp
			},
			RunE: store.withOps(func(cmd *cobra.Command, o *ops.Ops, args []string) error {
				err := apply(o, cmd.Context(), args[0])
				if err == nil {
					_, err = fmt.Fprintf(cmd.OutOrStdout(), successFormat, args[0])
				}
				return err
			}),
		})
	}
	addSubcommand("pause", "Pause a destination on every instance",
		"Paused %s. Its events are still received and queued. To resume: hookwell destinations resume %[1]s\n", (*ops.Ops).Pause)
	addSubcommand("resume", "Resume a paused destination and deliver its backlog", "Resumed %s.\n", (*ops.Ops).Resume)
	return group
}
