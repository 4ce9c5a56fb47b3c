package cli

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/ops"
)

type sendFlags struct {
	storeFlags
	source                              sourceSelector
	metadata                            eventFlags
	url, publicURL, body, data, eventID string
}

func newSendCommand() *cobra.Command {
	var f sendFlags
	cmd := &cobra.Command{
		Use:   "send [URL]",
		Short: "Sign a sample or a custom body and post it, as the provider would",
		Long: `Sign a sample or a custom body and post it, as the provider would.

With no flags it sends a sample to the server that 'hookwell serve' runs from this directory.`,
		Example: `  hookwell send
  hookwell send --source payments --type invoice.paid
  hookwell send --scheme github --secret env:GITHUB_SECRET --type push --body push.json --url http://127.0.0.1:3000/github
  hookwell send --event evt_1042 --secret env:DEV_SECRET --url http://127.0.0.1:3000/stripe`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				if f.url != "" {
					return usagef("pass the URL as an argument or as --url, not both")
				}
				f.url = args[0]
			}
			return f.sendEvent(cmd)
		},
	}
	f.register(cmd)
	f.source.register(cmd)
	f.metadata.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.url, "url", "", "the `URL` to post to (default the local server's)")
	flags.StringVar(&f.publicURL, "public-url", "", "the `URL` to sign, if the scheme signs one and the receiver's public URL differs from --url")
	flags.StringVar(&f.body, "body", "", "send this `file`, or stdin for -, instead of the sample")
	flags.StringVarP(&f.data, "data", "d", "", "send this `text` instead of the sample")
	flags.StringVar(&f.eventID, "event", "", "send the stored event with this `ID`; requires --url and --secret")
	cmd.MarkFlagsMutuallyExclusive("body", "data", "event")
	return cmd
}

func (f *sendFlags) sendEvent(cmd *cobra.Command) error {
	var e hookwell.Event
	var err error
	if f.eventID != "" {
		if e, err = f.loadStoredEvent(cmd); err != nil {
			return err
		}
	}
	cfg, name, err := f.source.selectSource(&f.configFlag, f.publicURL)
	if err != nil {
		return err
	}
	target, err := url.Parse(cmp.Or(f.url, buildLocalURL(cfg, name)))
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return usagef("the URL to post to must start with http:// or https:// and name a host")
	}
	if s := cfg.Sources[name]; f.publicURL == "" && (f.eventID != "" || cfg.SourceURL(name) == "") {
		s.PublicURL = target.String()
		cfg.Sources[name] = s
	}
	source, err := f.source.buildSource(cfg, name)
	if err != nil {
		return err
	}
	switch {
	case f.eventID != "":
	case f.body != "":
		body, err := readInput(cmd, f.body, "the body")
		if err != nil {
			return err
		}
		e = f.metadata.newEvent(source, body)
	case cmd.Flags().Changed("data"):
		e = f.metadata.newEvent(source, []byte(f.data))
	default:
		if isRedirected(cmd.InOrStdin()) {
			cmd.PrintErrln("hookwell: sending a sample; to send standard input, pass --body -")
		}
		e = source.Sample(f.metadata.id, f.metadata.eventType)
	}
	// Add the target's query to the event, because some schemes sign it.
	e.Query = strings.Trim(target.RawQuery+"&"+e.Query, "&")
	pathSuffix := e.Path // Only a stored event has one.
	r, e, err := f.metadata.signEvent(cmd, source, e, cfg.SourceURL(name))
	if err != nil {
		return err
	}
	target.RawQuery = r.URL.RawQuery
	if pathSuffix != "" {
		target.Path = cmp.Or(target.Path, "/")
		target = target.JoinPath(pathSuffix)
	}
	r.URL, r.Host = target, target.Host

	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	defer transport.CloseIdleConnections()
	if f.url == "" && cfg.TLS != nil {
		if transport.TLSClientConfig, err = newLocalTLSConfig(cfg); err != nil {
			return usageError{err}
		}
	}
	return sendRequest(cmd, transport, r, e)
}

// loadStoredEvent returns the event that --event names, ready to be signed again.
func (f *sendFlags) loadStoredEvent(cmd *cobra.Command) (hookwell.Event, error) {
	if f.url == "" || f.source.secrets == nil {
		return hookwell.Event{}, usagef("--event requires the --url of the receiver and the --secret that it verifies; to redeliver an event to its destinations, use `hookwell events replay`")
	}
	store, err := f.openReadOnly(cmd.Context())
	if err != nil {
		return hookwell.Event{}, err
	}
	defer store.Close()
	detail, err := ops.New(store, ops.WithUnauditedReads(newUnauditedReadReporter(cmd))).Get(cmd.Context(), f.eventID)
	if err != nil {
		return hookwell.Event{}, err
	}
	if detail.Erased {
		return hookwell.Event{}, errErased
	}
	if detail.Damaged {
		return hookwell.Event{}, errDamaged
	}
	if f.source.scheme == "" && (f.isSet() || pathExists(f.file)) {
		f.source.name = cmp.Or(f.source.name, detail.Source)
	} else if f.source.scheme == "" && detail.Source != quickStartSource {
		return hookwell.Event{}, usagef("the database does not record the scheme of source %q: pass --scheme or --config", detail.Source)
	}
	e := detail.Event()
	e.ID, e.Type, e.Time = cmp.Or(f.metadata.id, e.ID), cmp.Or(f.metadata.eventType, e.Type), time.Time{}
	for _, name := range []string{"Connection", "Expect", "Accept-Encoding", "Upgrade", "Te"} {
		e.Header.Del(name) // These applied only to the original connection.
	}
	return e, nil
}
