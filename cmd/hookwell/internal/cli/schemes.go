package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell"
)

func newSchemesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "schemes [NAME]",
		Short:   "List the built-in schemes, or show the setup instructions for one",
		Example: "  hookwell schemes\n  hookwell schemes shopify\n  hookwell schemes --json",
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return listSchemeNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			list := hookwell.Schemes()
			if len(args) == 1 {
				var err error
				if list, err = listSchemeModes(args[0]); err != nil {
					return usageError{err}
				}
			}
			out := newTextTable(cmd.OutOrStdout())
			if !asJSON && len(args) == 0 {
				out.addRow("NAME", "SENDER", "ALGORITHM", "MODES")
			}
			for i, s := range list {
				switch {
				case asJSON:
					if err := printJSONLine(cmd.OutOrStdout(), s); err != nil {
						return err
					}
				case len(args) == 0:
					out.addRow(s.Name, s.Title, s.Algorithm, strings.Join(s.Modes, ", "))
				default:
					printScheme(out, s, i)
				}
			}
			return out.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each scheme")
	return cmd
}

func listSchemeNames() (names []string) {
	for _, s := range hookwell.Schemes() {
		names = append(names, s.Name)
	}
	return names
}

// listSchemeModes returns one SchemeInfo for each mode of the named scheme.
func listSchemeModes(name string) ([]hookwell.SchemeInfo, error) {
	first, err := hookwell.LookupScheme(name, "")
	list := []hookwell.SchemeInfo{first}
	for i := 1; err == nil && i < len(first.Modes); i++ {
		var s hookwell.SchemeInfo
		s, err = hookwell.LookupScheme(name, first.Modes[i])
		list = append(list, s)
	}
	return list, err
}

func printScheme(w io.Writer, s hookwell.SchemeInfo, modeIndex int) {
	if modeIndex > 0 {
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "scheme:\t%s (%s)\n", s.Name, s.Title)
	if s.Modes != nil {
		fmt.Fprintf(w, "mode:\t%s\n", s.Modes[modeIndex])
	}
	fmt.Fprintf(w, "for:\t%s\nsetup:\t%s\n", s.Summary, s.Setup)
	if s.NeedsURL {
		fmt.Fprintln(w, "public_url:\trequired, since the URL is signed")
	}
	for _, o := range s.Options {
		requirement := "optional"
		if o.Required {
			requirement = "required"
		}
		fmt.Fprintf(w, "option:\t%s (%s): %s\n", o.Name, requirement, o.Doc)
	}
}
