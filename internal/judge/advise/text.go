package advise

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Text lays out one pool's advice for a terminal.
func Text(advice report.Advice) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s (%s, %s)\n", words.Printable(advice.String()), words.Printable(advice.Driver), words.Count(advice.Instances, "instance"))
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, r := range advice.Settings {
		current, verdict := "unknown", "withheld"
		if value, known := r.Current.Get(); known {
			current = r.Name.Say(value)
		} else if r.Name == report.SettingPermits || r.Name == report.SettingQueueCapacity {
			current = "none"
		}
		if r.IsChange() {
			verdict = "→ " + r.Name.Say(r.Recommended.Or(0))
		} else if r.Recommended.IsKnown() {
			verdict = "keep it"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", words.Printable(r.Name), current, verdict, words.Printable(r.Why))
	}
	_ = table.Flush() // A Builder takes everything.
	if advice.First != "" {
		fmt.Fprintf(&b, "  First: %s\n", words.Printable(advice.First))
	}
	return b.String()
}

// paste writes the changes that advice asks for in a driver's own terms, one on a line. A setting that it lacks is left out.
func paste(advice report.Advice, d *driver.Driver) (lines string) {
	for _, r := range advice.Settings {
		if write := d.Settings[r.Name].Paste; write != nil && r.IsChange() {
			lines += write(r.Recommended.Or(0)) + "\n"
		}
	}
	return lines
}

// Snippet is the changes in a driver's own terms, under a comment that names the pool.
func Snippet(advice report.Advice, d *driver.Driver) string {
	return d.Comment + words.Printable(advice.String()) + "\n" + cmp.Or(paste(advice, d), d.Comment+"Nothing to change.\n")
}
