package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/ops"
)

// newOperatorCommands returns the commands that query or change stored events.
func newOperatorCommands() []*cobra.Command {
	events := &cobra.Command{
		Use:   "events",
		Short: "Find, replay, discard, erase and move stored events",
		Long:  "These commands open the database directly, whether or not a server is running, and need no webhook secrets.",
	}
	store := new(storeFlags)
	store.register(events)
	events.AddCommand(newEventsListCommand(store), newEventsShowCommand(store), newEventsTailCommand(store),
		newEventsReplayCommand(store), newEventsDiscardCommand(store), newEventsEraseCommand(store),
		newEventsExportCommand(store), newEventsImportCommand(store))
	return []*cobra.Command{events, newStatusCommand(), newDestinationsCommand(), newBackupCommand(), newTokensCommand(), newAuditCommand()}
}

// selectOpenMode returns the least access that cmd needs. No operator command changes the schema.
func selectOpenMode(cmd *cobra.Command) sqlstore.OpenMode {
	switch cmd.Name() {
	case "export":
		return sqlstore.ModeExport
	case "list", "show", "tail", "status":
		return sqlstore.ModeRead
	}
	return sqlstore.ModeWrite
}

// openStoreForCommand opens the existing store with the access and the key check that cmd needs.
func (f *storeFlags) openStoreForCommand(cmd *cobra.Command) (setup.Store, error) {
	mode, requireKeys := selectOpenMode(cmd), readsContent(cmd)
	// A search only decrypts. A writable store would register its first key, which every
	// later start would then require, so the keys are checked in a read-only one.
	if cmd.Flags().Changed("search") && !mode.ReadOnly() {
		store, err := f.openReadOnly(cmd.Context())
		if err == nil {
			err = store.Close()
		}
		if err != nil {
			return nil, err
		}
		requireKeys = false
	}
	return f.openStore(cmd.Context(), mode, requireKeys)
}

// withOps returns a RunE that opens the existing store, calls run and closes the store.
func (f *storeFlags) withOps(run func(cmd *cobra.Command, o *ops.Ops, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := f.loadConfig()
		if err != nil {
			return err
		}
		store, err := f.openStoreForCommand(cmd)
		if err != nil {
			return err
		}
		options := []ops.Option{ops.WithUnauditedReads(newUnauditedReadReporter(cmd))}
		if cfg.File() != "" {
			options = append(options, ops.WithRoutes(func() ops.Routes { return setup.ListRoutes(cfg) }))
		}
		if err = run(cmd, ops.New(store, options...), args); errors.Is(err, ops.ErrInvalid) {
			err = usageError{err}
		}
		return errors.Join(err, store.Close())
	}
}
