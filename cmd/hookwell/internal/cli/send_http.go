package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
)

// newLocalTLSConfig trusts the certificate in cfg, which is issued for a public name and not for loopback.
func newLocalTLSConfig(cfg *config.Config) (*tls.Config, error) {
	cert, err := setup.LoadCertificate(cfg, "tls", cfg.TLS)
	if err != nil {
		return nil, err
	}
	tlsConfig := &tls.Config{RootCAs: x509.NewCertPool()}
	tlsConfig.RootCAs.AddCert(cert.Leaf)
	if names := cert.Leaf.DNSNames; names != nil {
		tlsConfig.ServerName = strings.Replace(names[0], "*", "any", 1)
	}
	return tlsConfig, nil
}

func sendRequest(cmd *cobra.Command, transport http.RoundTripper, r *http.Request, e hookwell.Event) error {
	client := http.Client{
		Transport: transport, Timeout: 30 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(r.WithContext(cmd.Context()))
	if urlErr, ok := errors.AsType[*url.Error](err); ok { // Its message includes the URL, which may contain a token.
		if errors.Is(err, syscall.ECONNREFUSED) {
			return fmt.Errorf("connection to %s refused: start `hookwell serve` first, or pass --url", r.URL.Host)
		}
		return fmt.Errorf("post to %s: %w", r.URL.Host, urlErr.Err)
	}
	defer response.Body.Close()
	bodyPrefix, _ := io.ReadAll(io.LimitReader(response.Body, 300)) // The status code alone decides the result.
	summary := strings.TrimSpace(fmt.Sprintf("%d %s %s", response.StatusCode, http.StatusText(response.StatusCode), escapeText(strings.TrimSpace(string(bodyPrefix)))))
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s responded with %s\n%s", r.URL.Host, summary, explainResponse(response, string(bodyPrefix)))
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Sent %s (id %s) to %s: %s\n", escapeText(cmp.Or(e.Type, "an event")), escapeText(cmp.Or(e.ID, "none")), r.URL.Host, summary)
	if findSetFlag(cmd, []string{"url", "event"}) == "" && cmd.Flags().NArg() == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "Next, see what is stored: hookwell events list"+formatConfigFlag(cmd))
	}
	return err
}

// formatConfigFlag returns the --config argument for a suggested command, or "" if it is unset.
func formatConfigFlag(cmd *cobra.Command) string {
	if flag := cmd.Flag("config"); flag.Changed {
		return " --config " + shellQuote(flag.Value.String())
	}
	return ""
}

func explainResponse(response *http.Response, body string) string {
	switch status := response.StatusCode; {
	case status/100 == 3:
		location := "another URL"
		if u, err := response.Location(); err == nil {
			location = escapeText(u.Scheme + "://" + u.Host + u.Path)
		}
		return "That is a redirect to " + location + ", which senders count as a failure. Hookwell never redirects, so a proxy or middleware responded: use the final URL, or exempt this route."
	case status == http.StatusUnauthorized && strings.Contains(body, "webhook_signature_invalid"):
		return "The receiver rejected the signature. Check that both sides use the same scheme and secret; `hookwell serve --explain` logs the likely cause."
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "That response is not from Hookwell. Unless the receiver has its own signature check, it came from a proxy, firewall, login or CSRF middleware: exempt this route."
	case status == http.StatusNotFound:
		return "Nothing is served at that path. `hookwell check` lists the paths, and an instance with --role work serves none."
	case status == http.StatusRequestEntityTooLarge:
		return "The body exceeds the source's max_body or a proxy's size limit."
	case status == http.StatusUnprocessableEntity, status == http.StatusBadRequest:
		return "The receiver did not accept the body. If the source has a schema, `hookwell check --event FILE` says why."
	}
	return "The event was not accepted. The receiver's log should say why."
}
