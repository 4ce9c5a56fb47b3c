package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// registerCompletion registers the shell completion values of a flag.
func registerCompletion(cmd *cobra.Command, flag string, values func() []string) {
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return values(), cobra.ShellCompDirectiveNoFileComp
	})
}

// explainFlagError replaces a strconv error with a description of the expected value.
func explainFlagError(_ *cobra.Command, err error) error {
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if _, isNumError := errors.AsType[*strconv.NumError](err); !ok || !isNumError {
		return err
	}
	flag, expected := invalid.GetFlag(), "a non-negative integer"
	switch {
	case flag.Value.Type() == "bool":
		expected = "no value"
	case errors.Is(err, strconv.ErrRange):
		expected = "a smaller number"
	}
	return fmt.Errorf("--%s takes %s", flag.Name, expected)
}

// findSetFlag returns the first of names that is set on the command line, or "".
func findSetFlag(cmd *cobra.Command, names []string) string {
	for _, name := range names {
		if cmd.Flags().Changed(name) {
			return name
		}
	}
	return ""
}

// pathExists reports whether name exists. A dangling symlink counts,
// so that an unmounted file is an error and does not select the defaults.
func pathExists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// maxInputBytes exceeds the largest body that any provider sends.
const maxInputBytes = 64 << 20

// readInput reads the file name, or stdin if name is "-".
// description names the expected content in the prompt and in errors.
func readInput(cmd *cobra.Command, name, description string) ([]byte, error) {
	in := cmd.InOrStdin()
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, usageError{err}
		}
		defer file.Close()
		in = file
	} else if isTerminal(in) {
		fmt.Fprintf(cmd.ErrOrStderr(), "Paste %s, then press Ctrl-D.\n", description)
	}
	data, err := io.ReadAll(io.LimitReader(in, maxInputBytes+1))
	if err != nil {
		return nil, usageError{err}
	}
	if len(data) > maxInputBytes {
		return nil, usagef("the input exceeds 64 MiB: expected %s", description)
	}
	return data, nil
}

// newFlagAlias returns a normalizer that maps alias to the flag name.
func newFlagAlias(alias, name string) func(*pflag.FlagSet, string) pflag.NormalizedName {
	return func(_ *pflag.FlagSet, flag string) pflag.NormalizedName {
		if flag == alias {
			flag = name
		}
		return pflag.NormalizedName(flag)
	}
}

// unixTime is a flag value and a clock. Now returns the flag's time, or the current time if it is unset.
type unixTime struct{ at *time.Time }

func (t unixTime) Now() time.Time {
	if t.at == nil {
		return time.Now()
	}
	return *t.at
}

func (t *unixTime) Set(text string) error {
	seconds, err := strconv.ParseUint(text, 10, 36)
	if err != nil {
		return usagef("expected Unix time in whole seconds, as printed by `date +%%s`")
	}
	t.at = new(time.Unix(int64(seconds), 0))
	return nil
}

func (unixTime) String() string { return "" }
func (unixTime) Type() string   { return "seconds" }
