package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell"
)

type verifyResult struct {
	Valid  bool   `json:"valid"`
	ID     string `json:"id"`
	Type   string `json:"type"`
	Reason string `json:"reason"`
	Hint   string `json:"hint"`
}

func newVerifyCommand() *cobra.Command {
	var (
		file     configFlag
		selector sourceSelector
		url      string
		asJSON   bool
	)
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Verify a raw HTTP request from stdin, and explain a rejection",
		Long: `Verify a raw HTTP request from stdin. If it is rejected, print the likely cause and fix.

The input is a request line, headers, an empty line and the body. Lines may end in LF,
and Content-Length may be omitted. The exit status is 1 if the request is rejected.`,
		Example: `  hookwell verify --scheme stripe --secret env:STRIPE_SECRET < request.http
  hookwell verify --source payments --at 1790000000 --json < request.http`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, source, err := selector.loadSource(&file, url)
			if err != nil {
				return err
			}
			var others []*hookwell.Source
			for _, name := range cfg.SourceNames() {
				if other, err := selector.buildSource(cfg, name); err == nil { // Skip sources whose secrets are unavailable.
					others = append(others, other)
				}
			}
			input, err := readInput(cmd, "-", "the request")
			if err != nil {
				return err
			}
			p, err := parseRequest(input)
			if err != nil {
				return usagef("standard input is not an HTTP request: %w", err)
			}
			v := verifyRawRequest(source, p, others)
			if err := v.printResult(cmd.OutOrStdout(), asJSON); err != nil || v.Valid {
				return err
			}
			return errReported
		},
	}
	file.register(cmd)
	selector.register(cmd)
	cmd.Flags().StringVar(&url, "url", "", "the public `URL` that the sender called, for a scheme that signs it")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON: valid, id, type, reason and hint")
	cmd.Flags().SetNormalizeFunc(newFlagAlias("public-url", "url"))
	return cmd
}

func verifyRawRequest(source *hookwell.Source, p *rawRequest, others []*hookwell.Source) verifyResult {
	var v verifyResult
	var rejectedBody []byte
	for _, body := range p.candidateBodies {
		e, err := source.Verify(p.request, body)
		if err == nil {
			return verifyResult{Valid: true, ID: e.ID, Type: e.Type, Hint: p.warning}
		}
		refusal, _ := errors.AsType[*hookwell.Refusal](err) // Verify has no other error.
		// Prefer a candidate that passes the signature check and fails on its timestamp.
		if v.Reason == "" || v.Reason == string(hookwell.ReasonSignatureMismatch) {
			v.Reason, rejectedBody = string(refusal.Reason), body
		}
	}
	v.Hint = strings.TrimSpace(source.Diagnose(p.request, rejectedBody, others...) + " " + p.warning)
	if v.Reason == string(hookwell.ReasonTimestampTooOld) {
		v.Hint += " To verify a recorded request, pass the time at which it was sent as --at."
	}
	return v
}

func (v verifyResult) printResult(w io.Writer, asJSON bool) error {
	if asJSON {
		return printJSONLine(w, v)
	}
	text := "rejected: " + v.Reason + "\n"
	if v.Valid {
		text = fmt.Sprintf("valid\nid:   %s\ntype: %s\n", escapeText(cmp.Or(v.ID, "(none)")), escapeText(cmp.Or(v.Type, "(none)")))
	}
	if v.Hint != "" {
		text += v.Hint + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}
