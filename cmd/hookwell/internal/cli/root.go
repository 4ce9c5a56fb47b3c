// Package cli implements the commands of the hookwell binary, one per file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

// version is set by the linker in a release.
var version string

// Run runs a command line and returns its exit status: 0 for success, 1 for a
// failure, and 2 for invalid usage or configuration.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // Cobra replaces nil with os.Args.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd()
	started := false
	wrapCommands(root, &started)

	cmd, err := root.ExecuteContextC(ops.ContextWithActor(ctx, getLocalActor()))
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		for line := range strings.Lines(err.Error()) {
			fmt.Fprintln(stderr, "hookwell:", strings.TrimSuffix(line, "\n"))
		}
	}
	if !started {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return 2
	}
	if _, ok := errors.AsType[usageError](err); ok {
		return 2
	}
	return 1
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "hookwell",
		Short: "Receive webhooks: verify each, store it once, respond, then deliver it with retries",
		Example: `  # Try it: start a receiver, then send it an event from another terminal
  hookwell serve
  hookwell send

  # Receive Stripe's events and forward them to an application, with retries
  hookwell serve --scheme stripe --secret env:STRIPE_SECRET --forward http://127.0.0.1:3000/stripe

  # Run from a configuration file
  hookwell check --config hookwell.yaml
  hookwell serve --config hookwell.yaml`,
		Version:       getVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("hookwell {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(newServeCommand(), newCheckCommand(), newSendCommand(), newSignCommand(), newVerifyCommand(), newSchemesCommand(), newSecretCommand(), newMigrateCommand())
	root.AddCommand(newOperatorCommands()...)
	root.AddCommand(newEncryptionCommand())
	return root
}

// wrapCommands makes every runnable command set *started once its arguments are parsed,
// and every command group reject an unknown subcommand.
func wrapCommands(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	} else if !cmd.Runnable() {
		cmd.Args, cmd.SuggestionsMinimumDistance = cobra.ArbitraryArgs, 2
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			if suggestions := cmd.SuggestionsFor(args[0]); len(suggestions) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(suggestions, " or "))
			}
			return fmt.Errorf("unknown command %q", args[0])
		}
	}
	for _, sub := range cmd.Commands() {
		wrapCommands(sub, started)
	}
}

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// errReported sets exit status 1 for a command that has already printed its error.
var errReported = errors.New("the command failed")

// usageError is an error in the command line or the configuration. It sets exit status 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
