package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// chainSites is how much of a stack a finding shows, unless it takes more to reach the function that it blames.
const chainSites = 3

func say(d time.Duration) string { return words.Duration(d) }

// sayConnections words some of the connections as a part of all.
func (u *usage) sayConnections(n float64) string {
	return fmt.Sprintf("%.0f of %.0f connections", min(n, u.size), u.size)
}

// sayOfMax words a count of connections against the pool's maximum, if it has one.
func (e *evidence) sayOfMax(n int32) string {
	if e.newest.Limit == 0 {
		return words.Count(n, "connection")
	}
	return fmt.Sprintf("%d of %s connections", n, words.Number(e.size()))
}

// sayLoad compares the present with the usual.
func (e *evidence) sayLoad() string {
	u := e.usage()
	usual, arrivals, hold := u.usual.pool, words.Number(u.sum.Rate(u.sum.Attempts)), say(e.hold(u.sum))
	switch {
	case !e.Facts.Has(frame.FactAttempts | frame.FactHold):
		return "This source gives neither arrivals nor hold time."
	case usual.hold == 0:
		return fmt.Sprintf("%s callers a second hold a connection for %s each. No calm traffic has been seen to compare with.", arrivals, hold)
	}
	return fmt.Sprintf("%s callers a second (usually %s) hold a connection for %s each (usually %s).",
		arrivals, words.Number(usual.arrivals*u.share), hold, say(usual.hold))
}

// title names a row's path, or is empty if the source does not tell paths apart.
func (u *usage) title(row frame.RowKey) string {
	p, named := u.names.Paths[row.Path]
	if !u.profiled || !named {
		return ""
	}
	return u.titles.Of(p)
}

func (u *usage) statement(row frame.RowKey) string {
	return cmp.Or(u.names.Statements[row.Statement], "a statement that is not known")
}

// sayPath compares a row's path with its own usual, and says where it is in the code. Without paths it is sayLoad.
func (e *evidence) sayPath(row excessRow) []string {
	u, p := e.usage(), row.path
	title := u.title(row.RowKey)
	if title == "" {
		return []string{e.sayLoad()}
	}
	kept := "holds it for " + say(p.hold(u.sum.Span))
	// Little's law gives a hold far too long while none ends.
	if p.releases == 0 {
		kept = "gives none back"
	}
	load := fmt.Sprintf("%s takes a connection %s times a second, and %s", title, words.Number(p.arrivals), kept)
	if p.usual.hold > 0 {
		load += fmt.Sprintf("; usually %s times, for %s", words.Number(p.usual.arrivals), say(p.usual.hold))
	}
	return append([]string{load + "."}, sayTaken(u.titles, u.names.Paths[row.Path].Stack)...)
}

// sayTaken says where a stack takes its connection, if there is a stack.
func sayTaken(titles *frame.Titles, stack frame.Stack) []string {
	if len(stack) == 0 {
		return nil
	}
	own, site := stack.Own(), titles.Site(stack)
	var chain []string
	for _, s := range own[:min(len(own), max(chainSites, slices.Index(own, site)+1))] {
		chain = append(chain, path.Base(s.Function))
	}
	text := fmt.Sprintf("It takes the connection at %s", site)
	if len(chain) > 1 {
		slices.Reverse(chain)
		text += ": " + strings.Join(chain, " → ")
	}
	return []string{text + "."}
}

// blameOf is a path's route and the line that sets it apart, as far as it has them.
func blameOf(titles *frame.Titles, p frame.Path) string {
	switch {
	case len(p.Stack) == 0:
		return p.Route
	case p.Route == "":
		return titles.Site(p.Stack).String()
	}
	return p.Route + ", at " + titles.Site(p.Stack).String()
}

// titlesOf knows the paths of all instances, and those of the present callers, which a source without profiles has too.
func titlesOf(pool *report.PoolWindow) *frame.Titles {
	titles := pool.Names().Titles()
	for _, in := range pool.Instances {
		for _, group := range slices.Concat(in.Callers.Holders, in.Callers.Waiters) {
			titles.Add(group.Stack)
		}
	}
	return titles
}

// inPath words a title for the middle of a sentence.
func inPath(title string) string {
	if title == "" {
		return ""
	}
	return " in " + title
}
