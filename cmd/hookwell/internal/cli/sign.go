package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell"
)

// eventFlags set the ID, type and headers of an event to be signed.
type eventFlags struct {
	id, eventType string
	headers       []string
}

func (f *eventFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.id, "id", "", "the sender's event `ID` (default random)")
	flags.StringVar(&f.eventType, "type", "", "the event's `type`")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "an additional header, as `'Name: value'`; may be repeated")
}

// newEvent returns an event with body. Without --type it has the type of the scheme's
// sample, for schemes that send the type in a header.
func (f *eventFlags) newEvent(source *hookwell.Source, body []byte) hookwell.Event {
	return hookwell.Event{ID: f.id, Type: cmp.Or(f.eventType, source.Sample("", "").Type), Body: body}
}

// addHeaders sets the --header values on e, replacing headers of the same name.
func (f *eventFlags) addHeaders(e *hookwell.Event) error {
	flagHeaders, err := parseHeaders(f.headers)
	if err != nil {
		return usagef("--header: %w", err)
	}
	if e.Header = e.Header.Clone(); e.Header == nil {
		e.Header = http.Header{}
	}
	for name, values := range flagHeaders {
		e.Header[name] = values
	}
	return nil
}

// signEvent returns the signed request for url, and the event that a receiver will
// extract from it. It warns if that event's ID or type differs from the flags.
func (f *eventFlags) signEvent(cmd *cobra.Command, source *hookwell.Source, e hookwell.Event, url string) (*http.Request, hookwell.Event, error) {
	if err := f.addHeaders(&e); err != nil {
		return nil, e, err
	}
	if !source.CanSign() {
		return nil, e, usagef("%s signs with a private key that only the provider has. To test, generate one with `hookwell secret --scheme %[1]s`, "+
			"and pass it as the secret both here and at the receiver", source.Scheme())
	}
	r, err := source.Sign(e, url)
	if err != nil {
		return nil, e, usagef("cannot sign as %s: %w", source.Scheme(), cmp.Or(errors.Unwrap(err), err))
	}
	r.Header.Set("User-Agent", cmp.Or(r.Header.Get("User-Agent"), "hookwell"))
	verified, err := verifySignedRequest(source, r)
	if err != nil {
		return r, e, nil // Send it anyway: the user may be testing a rejection.
	}
	if f.id != "" && verified.ID != f.id {
		fmt.Fprintf(cmd.ErrOrStderr(), "hookwell: --id has no effect: %s has no event ID, or reads it from the body\n", source.Scheme())
	}
	if f.eventType != "" && verified.Type != f.eventType {
		fmt.Fprintf(cmd.ErrOrStderr(), "hookwell: --type has no effect: %s has no event type, or reads it from the body\n", source.Scheme())
	}
	return r, verified, nil
}

func newSignCommand() *cobra.Command {
	var (
		file     configFlag
		selector sourceSelector
		metadata eventFlags
		url      string
	)
	cmd := &cobra.Command{
		Use:   "sign",
		Short: "Sign a body from stdin, and print the raw HTTP request",
		Example: `  hookwell sign --scheme stripe --secret env:STRIPE_SECRET < event.json
  hookwell sign --scheme github --secret file:github.secret --type push < push.json > push.http`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, source, err := selector.loadSource(&file, url)
			if err != nil {
				return err
			}
			body, err := readInput(cmd, "-", "the body")
			if err != nil {
				return err
			}
			r, _, err := metadata.signEvent(cmd, source, metadata.newEvent(source, body), cmp.Or(cfg.SourceURL(source.Name()), buildLocalURL(cfg, source.Name())))
			if err != nil {
				return err
			}
			return r.Write(cmd.OutOrStdout())
		},
	}
	file.register(cmd)
	selector.register(cmd)
	metadata.register(cmd)
	cmd.Flags().StringVar(&url, "url", "", "the request's `URL`, which some schemes sign")
	cmd.Flags().SetNormalizeFunc(newFlagAlias("public-url", "url"))
	return cmd
}
