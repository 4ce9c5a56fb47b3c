package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
)

func newCheckCommand() *cobra.Command {
	var (
		file   configFlag
		dryRun dryRunFlags
	)
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the configuration and its secrets, and list the routes",
		Long: `Validate the configuration and its secrets, and list the routes. No port or database is opened.

With --event, show which destinations match an event, and why.`,
		Example: `  hookwell check --config /etc/hookwell/hookwell.yaml
  hookwell check --event push.json --source github --type push`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if name := findSetFlag(cmd, []string{"source", "id", "type", "header"}); name != "" && dryRun.file == "" {
				return usagef("--%s requires --event", name)
			}
			cfg, err := file.loadConfig()
			if err != nil {
				return err
			}
			if cfg.File() == "" {
				return usagef("no %s in the working directory: pass --config FILE", config.DefaultFile)
			}
			built, err := setup.Build(cfg, setup.Runtime{})
			if err != nil {
				return usageError{err}
			}
			out := newTextTable(cmd.OutOrStdout())
			if dryRun.file == "" {
				printRoutes(out, built)
			} else if err := dryRun.routeInput(cmd, out, built); err != nil {
				return err
			}
			return out.Flush()
		},
	}
	file.register(cmd)
	dryRun.register(cmd)
	return cmd
}

func printRoutes(w io.Writer, built *setup.Setup) {
	cfg := built.Config
	fmt.Fprintf(w, "%s is valid.\n\nlisten\t%s\ndatabase\t%s\n", cfg.File(), cfg.Address(), built.Database)
	if cfg.Admin != nil {
		fmt.Fprintf(w, "admin\t%s\n", cfg.AdminAddress())
	}
	for _, source := range built.Sources {
		name := source.Name()
		fmt.Fprintf(w, "\n%s (%s) at %s", name, source.Scheme(), cfg.SourcePattern(name))
		if ids := source.SecretIDs(); len(ids) > 0 {
			fmt.Fprintf(w, ", with secret %s", strings.Join(ids, " or "))
		}
		fmt.Fprintln(w)
		for _, d := range built.ListDestinations(name) {
			destinationConfig := cfg.Destinations[d.Name]
			fmt.Fprintf(w, "  -> %s: %s\n", d.Name, describeDestination(destinationConfig))
			for _, row := range [][2]string{
				{"types", cmp.Or(strings.Join(d.Types, ", "), "all")}, {"when", destinationConfig.When}, {"order_by", destinationConfig.OrderBy},
			} {
				if row[1] != "" {
					fmt.Fprintf(w, "       %s\t%s\n", row[0], strings.Join(strings.Fields(row[1]), " "))
				}
			}
		}
		if built.ListDestinations(name) == nil {
			fmt.Fprintln(w, "  no destination: its events are stored, and stay unrouted")
		}
	}
}

// describeDestination summarizes d. It omits command arguments and everything in a URL
// except its scheme and host, because those may contain tokens.
func describeDestination(d config.Destination) string {
	if d.Command != nil {
		return "run " + d.Command[0]
	}
	if u, err := url.Parse(string(d.URL)); err == nil && u.Host != "" {
		return "forward to " + u.Scheme + "://" + u.Host
	}
	return "forward to " + string(d.URL)
}

func describeDestinations(built *setup.Setup) (descriptions []string) {
	for _, d := range built.Destinations {
		descriptions = append(descriptions, describeDestination(built.Config.Destinations[d.Name]))
	}
	return descriptions
}
