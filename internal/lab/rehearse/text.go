package rehearse

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Text gives the findings, the advice and the figures of each run.
func (r Rehearsal) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n%s.\n\n", r.About, r.Variation)
	printFindings(&b, r.Findings)
	if after, known := r.NamedAfter.Get(); known && after >= 0 {
		fmt.Fprintf(&b, "It was named %s after the first harm.\n\n", words.Seconds(after))
	}
	b.WriteString(advise.Text(r.Advice) + "\n")

	table := tabwriter.NewWriter(&b, 0, 0, 3, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\twait p99\twaited past budget\tfailed\trejected\tdials\tserved\t")
	r.Before.print(table, "before")
	if p := r.Predicted; p != nil {
		fmt.Fprintf(table, "predicted\t%s\t\t%s\t%s\t\t\t\n", words.Seconds(p.WaitP99), words.Number(p.Failed), words.Number(p.Rejected))
	}
	if r.After != nil {
		r.After.print(table, "after")
	}
	_ = table.Flush() // A Builder takes everything.
	switch {
	case r.After == nil:
		b.WriteString("\nNo setting of the pool cures this, so the load was not run again.\n")
	case r.Stable:
		b.WriteString("\nAsked again after the second run, the advice is to keep these settings.\n")
	default:
		b.WriteString("\nAsked again after the second run, the advice still has a change to make.\n")
	}
	if r.Predicted != nil {
		for _, caveat := range r.Predicted.Caveats {
			b.WriteString("On the prediction: " + caveat + "\n")
		}
	}
	return b.String()
}

func (f Figures) print(table io.Writer, name string) {
	fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t\n", name, words.Seconds(f.WaitP99), words.Seconds(f.Overdue),
		words.Number(f.Failed), words.Number(f.Rejected), words.Number(f.Dials), words.Number(f.Served))
}

// Text compares the runs in one table.
func (r SaleRehearsal) Text() string {
	var b strings.Builder
	b.WriteString("After the ungated sale:\n\n")
	printFindings(&b, r.Findings)
	b.WriteString(advise.Text(r.Advice) + "\n")
	table := tabwriter.NewWriter(&b, 0, 0, 3, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\torders\tsold out in\torder p99\tback office p99\twaited past budget\trequests\tbooks\t")
	for _, run := range r.Runs {
		books := "balance"
		if !run.Balanced {
			books = "DO NOT BALANCE"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t\n", run.Name, words.Number(run.Orders), words.Seconds(run.Seconds),
			words.Seconds(run.OrderP99), words.Seconds(run.BackOfficeP99), words.Seconds(run.Overdue), words.Number(run.Requests), books)
	}
	_ = table.Flush() // A Builder takes everything.
	return b.String()
}

func printFindings(b *strings.Builder, findings []report.Finding) {
	if len(findings) == 0 {
		b.WriteString("The dashboard found nothing.\n\n")
	}
	for _, f := range findings {
		fmt.Fprintf(b, "%s: %s\n", f.Cause, f.Summary)
		for _, evidence := range f.Evidence {
			fmt.Fprintf(b, "  - %s\n", evidence)
		}
		fmt.Fprintf(b, "  Do:    %s\n  Avoid: %s\n\n", f.Do, f.Avoid)
	}
}
