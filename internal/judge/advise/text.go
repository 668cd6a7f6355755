package advise

import (
	"cmp"
	"fmt"
	"math"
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
		} else if r.Unlimited {
			current = "unlimited"
		} else if r.Name == report.SettingPermits && r.Temporary == nil || r.Name == report.SettingQueueCapacity {
			current = "none"
		}
		if r.IsChange() {
			verdict = "→ " + r.Name.Say(r.Recommended.Or(0))
		} else if r.Recommended.IsKnown() {
			verdict = "keep it"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", words.Printable(r.Name), current, verdict, words.Printable(sayWhere(r)+sayTemporary(r)+r.Why))
	}
	_ = table.Flush() // A Builder takes everything.
	if advice.First != "" {
		fmt.Fprintf(&b, "  First: %s\n", words.Printable(advice.First))
	}
	return b.String()
}

func sayWhere(r report.Recommendation) string {
	switch {
	case r.NewGate:
		return "A new gate. "
	case r.Gate != "":
		return "The gate " + r.Gate + ". "
	}
	return ""
}

func sayTemporary(r report.Recommendation) string {
	if r.Temporary == nil {
		return ""
	}
	return fmt.Sprintf("A temporary control has set it to %d until %s; what follows is for the service's own setting. ", r.Temporary.Value, r.Temporary.Until.UTC().Format("15:04 UTC"))
}

// paste writes the changes that advice asks for in a driver's own terms, one on a line. A setting that it lacks is left out.
func paste(advice report.Advice, d *driver.Driver) (lines string) {
	for _, r := range advice.Settings {
		write := d.Settings[r.Name].Paste
		if forUser := d.Settings[r.Name].PasteForUser; r.ForUser && forUser != nil {
			write = forUser
		}
		if write == nil || !r.IsChange() {
			continue
		}
		if r.NewGate {
			lines += d.Comment + words.Printable("A new gate on the pool "+advice.Pool+", in front of "+r.SayRoutes()+" and nothing else:") + "\n"
		} else if r.Gate != "" {
			lines += d.Comment + words.Printable("In the options of the gate "+r.Gate+":") + "\n"
		}
		value := r.Recommended.Or(0)
		if d.Settings[r.Name].EachNode && advice.Nodes > 1 {
			lines += fmt.Sprintf("%sFor each of %d nodes:\n", d.Comment, advice.Nodes)
			value = math.Ceil(value / float64(advice.Nodes))
		}
		lines += write(value) + "\n"
		if r.Adaptive && d.AdaptiveGate != "" {
			lines += d.AdaptiveGate + "\n"
		}
	}
	return lines
}

// Snippet is the changes in a driver's own terms, under a comment that names the pool.
func Snippet(advice report.Advice, d *driver.Driver) string {
	return d.Comment + words.Printable(advice.String()) + "\n" + cmp.Or(paste(advice, d), d.Comment+"Nothing to change.\n")
}
