package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// escapeText makes untrusted text safe to print on one terminal line. It replaces control
// characters, invisible characters and invalid UTF-8 with Go escape sequences.
func escapeText(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if strconv.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			b.WriteRune(r)
		} else {
			quoted := strconv.Quote(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return b.String()
}

// escapeLines escapes and indents each line of s, so that none can imitate the command's own output.
func escapeLines(indent, s string) string {
	var b strings.Builder
	for line := range strings.Lines(s) {
		b.WriteString(indent + escapeText(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")) + "\n")
	}
	return b.String()
}

// printJSONLine prints v as one line of JSON. It also escapes the non-printable
// characters that JSON allows, because terminals interpret some of them.
func printJSONLine(w io.Writer, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	out := make([]byte, 0, len(data)+1)
	for _, r := range string(data) {
		if strconv.IsPrint(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	_, err = w.Write(append(out, '\n'))
	return err
}

// textTable aligns rows of cells, and escapes them.
type textTable struct{ *tabwriter.Writer }

func newTextTable(w io.Writer) textTable { return textTable{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

func (t textTable) addRow(cells ...string) {
	for i, cell := range cells {
		if cells[i] = escapeText(cell); cell == "" {
			cells[i] = "-"
		}
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// truncateText limits s to maxRunes, so that one long value does not widen a whole column.
func truncateText(s string, maxRunes int) string {
	if utf8.RuneCountInString(s) <= maxRunes {
		return s
	}
	return fmt.Sprintf("%.*s…", maxRunes-1, s)
}

func formatLocalTime(t time.Time) string { return t.Local().Format(time.DateTime) }

// formatRelativeTime returns text such as "2 hours ago", or "" for the zero time.
func formatRelativeTime(t, now time.Time) string {
	if t.IsZero() {
		return ""
	}
	return humanize.RelTime(t, now, "ago", "from now")
}

// formatCount returns text such as "1 event" or "1,200 events".
func formatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// joinFirst joins up to limit items with commas, and counts the rest.
func joinFirst(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:limit], ", ") + " and " + humanize.Comma(int64(len(items)-limit)) + " more"
}

var shellSafeWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellQuote quotes word for a POSIX shell, for use in suggested commands.
func shellQuote(word string) string {
	if shellSafeWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
