//go:build linux

package main

import (
	"errors"
	"fmt"
	"html"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// computeQuantile returns the nearest-rank quantile, except that the median of an even count is
// interpolated.
func computeQuantile(values []float64, q float64) float64 {
	n := len(values)
	if n == 0 {
		return math.NaN()
	}
	values = slices.Sorted(slices.Values(values))
	if q == 0.5 {
		return (values[(n-1)/2] + values[n/2]) / 2
	}
	return values[min(int(q*float64(n)), n-1)]
}

// computeQuantile returns a quantile over the rounds, or NaN if a trial failed or none has the
// metric.
func (v *variant) computeQuantile(m metric, q float64) float64 {
	var values []float64
	for _, s := range v.samples {
		if value, ok := s[m]; ok && !v.failed {
			values = append(values, value)
		}
	}
	return computeQuantile(values, q)
}

func (v *variant) computeMedian(m metric) float64 { return v.computeQuantile(m, 0.5) }

// formatNumber rounds v to three significant digits, or to an integer if v >= 100.
func formatNumber(value float64) string {
	switch {
	case math.IsNaN(value):
		return ""
	case value >= 100:
		return humanize.Comma(int64(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func (r row) formatResults() (lines [][]string) {
	for i, v := range r.variants {
		median := v.computeMedian(r.metric)
		title, ratio := r.title, ""
		if i > 0 {
			title = ""
			if ratio = formatNumber(r.variants[0].computeMedian(r.metric) / median); ratio != "" {
				ratio += "x"
			}
		}
		if math.IsNaN(median) {
			lines = append(lines, []string{title, v.name, "no result", "", "", "", "", ""})
			continue
		}
		lines = append(lines, []string{
			title, v.name, formatNumber(median) + " " + string(r.metric), formatNumber(v.computeQuantile(r.metric, 0)) + " to " + formatNumber(v.computeQuantile(r.metric, 1)),
			formatNumber(v.computeMedian(p99)), formatNumber(v.computeMedian(memory)), formatNumber(v.computeMedian(disk)), ratio,
		})
	}
	return lines
}

func (r row) evaluateTarget(t target) []string {
	got, unit := r.variants[0].computeMedian(t.metric), " "+string(t.metric)
	goal := fmt.Sprintf("%s %s%s", t.relation, formatNumber(t.bound), unit)
	if t.baseline != "" {
		got /= r.variants[slices.IndexFunc(r.variants, func(v *variant) bool { return v.name == t.baseline })].computeMedian(t.metric)
		goal, unit = fmt.Sprintf("%s %sx %s (%s)", t.relation, formatNumber(t.bound), t.baseline, t.metric), "x"
	}
	if t.aim {
		goal = "aim: " + goal
	}
	switch {
	case math.IsNaN(got):
		return []string{r.title, goal, "", "NOT MEASURED"}
	case map[string]bool{"≥": got >= t.bound, "≤": got <= t.bound, "<": got < t.bound}[t.relation]:
		return []string{r.title, goal, formatNumber(got) + unit, "met"}
	}
	return []string{r.title, goal, formatNumber(got) + unit, "MISSED"}
}

// formatMarkdown returns the tables with aligned columns, so that they are readable in a terminal.
func formatMarkdown(description string, rows []row) string {
	results := [][]string{{"Work", "Receiver", "Median", "Range", "p99 ms", "Peak MB", "Disk B/event", "Hookwell ÷ this"}}
	targetResults := [][]string{{"Work", "Target", "Measured", "Result"}}
	for _, r := range rows {
		results = append(results, r.formatResults()...)
		for _, t := range r.targets {
			targetResults = append(targetResults, r.evaluateTarget(t))
		}
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	fmt.Fprintln(w, description)
	for _, lines := range [][][]string{results, targetResults} {
		if len(lines) > 1 {
			fmt.Fprintln(w)
			for _, cells := range slices.Insert(lines, 1, slices.Repeat([]string{"---"}, len(lines[0]))) {
				fmt.Fprintf(w, "| %s\t|\n", strings.Join(cells, "\t| "))
			}
		}
	}
	w.Flush()
	return text.String()
}

// renderChart returns an SVG of the rows that compare Hookwell's rate with a peer's, each on its
// own scale.
func renderChart(rows []row) string {
	const left, span = 190, 440
	var body strings.Builder
	y := 4
	for _, r := range rows {
		longest := 0.0
		for _, v := range r.variants {
			longest = max(longest, v.computeMedian(rate))
		}
		if len(r.variants) < 2 || !slices.Contains([]string{insertVariant, riverVariant}, r.variants[1].name) || math.IsNaN(longest) {
			continue
		}
		y += 28
		fmt.Fprintf(&body, `<text x="16" y="%d" font-weight="600">%s</text>`+"\n", y, html.EscapeString(r.title))
		for _, v := range r.variants {
			y += 22
			width, colour := span*v.computeMedian(rate)/longest, "#afb8c1"
			if v.name == hookwellVariant {
				colour = "#0969da"
			}
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="16" rx="2" fill="%s"/>`+
				`<text x="%.1f" y="%[2]d">%[9]s/s</text>`+"\n", left-8, y, v.name, left, y-13, width, colour, left+width+6, formatNumber(v.computeMedian(rate)))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" viewBox="0 0 720 %[1]d" role="img" `+
		`font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">
<title>Events per second, by receiver; each group has its own scale</title>
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
%s</svg>
`, y+20, &body)
}

func writeReport(o options, description string, rows []row, out io.Writer) error {
	tables := formatMarkdown(description, rows)
	_, err := io.WriteString(out, tables)
	for path, text := range map[string]string{o.markdown: tables, o.svg: renderChart(rows)} {
		if path != "" {
			err = errors.Join(err, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return err
}
