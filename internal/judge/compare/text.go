package compare

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/poolwatch/poolwatch/internal/words"
)

// A terminal gets so many rows of the profile, and so much of a statement.
const (
	rowsShown      = 10
	statementShown = 70
)

// Text lays out a comparison for a terminal.
func Text(w io.Writer, c Comparison) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = words.Printable(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("Before:", c.Before.describe())
	row("After:", c.After.describe())
	for _, note := range c.Notes {
		row("Note:", note)
	}
	row()
	row("FIGURE", "BEFORE", "AFTER", "CHANGE")
	for _, f := range c.Figures {
		row(f.Label, f.Unit.Say(f.Before), f.Unit.Say(f.After), f.SayChange())
	}
	row()
	row("SETTING", "BEFORE", "AFTER", "")
	for _, s := range c.Settings {
		if s.Changed {
			row(s.Label(), s.BeforeText, s.AfterText, "changed")
		} else {
			row(s.Label(), s.BeforeText, s.AfterText, "")
		}
	}
	if len(c.Profile) > 0 {
		row()
		row("CONNECTIONS HELD BY", "BEFORE", "AFTER", "CHANGE", "STATEMENT")
	}
	for _, h := range c.Profile[:min(len(c.Profile), rowsShown)] {
		row(h.Label(), Count.Say(h.Before), Count.Say(h.After), Count.SayDifference(h.Change), shortened(h.Statement))
	}
	if more := len(c.Profile) - rowsShown; more > 0 {
		row(fmt.Sprintf("and %s with less change; --json has all", words.Count(more, "row")))
	}
	return table.Flush()
}

func (s Side) describe() string {
	return fmt.Sprintf("%s of %s, %s from %s", s.Title(), s.PoolKey, words.Seconds(s.Seconds), s.From.UTC().Format(time.DateTime+" UTC"))
}

// SayChange writes the figure's change, and whether it is for the better.
func (f Figure) SayChange() string {
	switch f.Trend {
	case Same:
		return "about the same"
	case Better, Worse:
		return f.Unit.SayDifference(f.Change) + ", " + string(f.Trend)
	default:
		return f.Unit.SayDifference(f.Change)
	}
}

// Label names the holder for people, without its statement.
func (h Holder) Label() string {
	if h.Name == "" || h.Doing == "" {
		return h.Name + words.Spaced(h.Doing)
	}
	return h.Name + ": " + words.Spaced(h.Doing)
}

func shortened(statement string) string {
	return words.Shortened(strings.Join(strings.Fields(statement), " "), statementShown)
}
