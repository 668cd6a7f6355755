package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Unexplained: callers are harmed, and no cause fits. It says what would decide.
var _ = register(Cause{
	Name: report.CauseUnexplained, rank: math.MaxInt32,
	check: unexplained, order: math.MaxInt32,
	avoid: "Growing the pool on a guess: it makes most causes worse.",
})

func unexplained(e *evidence) *detection {
	if e.harmedFor < lastingHarm {
		return nil
	}
	if e.trouble.DialsFailed > 0 && len(e.trouble.Errors) > 0 {
		return e.foundUnexplained(
			fmt.Sprintf("%s dials a second fail, with code %s", words.Number(e.trouble.Rate(e.trouble.DialsFailed)), e.trouble.Errors[0].Code),
			"The code is a SQLSTATE: 3D000, for example, means that the database does not exist.",
			"Read the server's log, and try the pool's connection string by hand.")
	}
	missing, do := e.missingEvidence()
	if !e.Facts.CountsWaits() && e.trouble.Waiting.Count > 0 {
		return e.foundUnexplained(words.Count(e.trouble.Waiting.Count, "caller")+" stand in the queue, and the data does not show why", missing, do)
	}
	share := words.Share(max(e.trouble.Harm.Share(), frame.HarmShare))
	return e.foundUnexplained(share+" of callers wait too long or give up, and the data does not show why", missing, do)
}

// firstFill reports whether the harm is only that of a new pool's first dials, however slow they are.
func (e *evidence) firstFill() bool {
	if !e.harmed() || e.episode[len(e.episode)-1].End.Sub(e.Started) > settledAge {
		return false
	}
	fill := merge(e.episode)
	return fill.DialsFailed == 0 && (fill.Opening.Max > 0 || fill.Opened.Sum() > 0)
}

func (e *evidence) missingEvidence() (missing, do string) {
	s := e.sessions()
	switch {
	case e.coarse():
		return fmt.Sprintf("The pool is read only every %s, and a burst fits between two readings.", say(e.Resolution)),
			"Read its metrics page directly, every second, with --target."
	case !driver.Of(e.Driver).UsesDatabase():
		return "Redis runs one command at a time, so a slow one of any client holds up all the others.",
			"Look at the pool's profile, and at SLOWLOG GET and LATENCY DOCTOR on the server."
	case e.pool.Database == nil:
		return "The database's own view would tell whether the held connections run, wait for locks or sit idle.",
			"Start the dashboard with --database."
	case !s.seen:
		return "The database's view is not working, and it would tell what the held connections do.",
			"See what the Database page says is wrong."
	case s.busy() < accountShare*s.held:
		return fmt.Sprintf("%.0f connections are held, but only %.0f sessions are busy: the time goes in the application, a pooler or the network.", s.held, s.busy()),
			"Look at the profile on the pool's page. If there is a PgBouncer, add its console as a target."
	case e.usual().pool.hold == 0:
		return "Without hold times from calm traffic to compare with, more callers look the same as slower queries.",
			"Look at the top statements on the Database page."
	}
	return "The evidence fits none of the known causes well enough.", "Look at the pool's profile, and at the Database page."
}

func (e *evidence) foundUnexplained(summary, seen, do string) *detection {
	f := report.Finding{Cause: report.CauseUnexplained, Summary: summary, Evidence: []string{seen, e.sayLoad()}, Candidates: e.candidates(), Do: do}
	if x := e.excess(); x.profiled && len(x.paths[0].rows) > 0 {
		row := x.paths[0].rows[0]
		f.Evidence = append(f.Evidence, fmt.Sprintf("The biggest holder is %s, with %s; its most common statement is: %s",
			cmp.Or(x.title(row.RowKey), "not known"), x.sayConnections(x.paths[0].held.sum()), x.statement(row.RowKey)))
	}
	if len(f.Candidates) > 0 {
		names := make([]string, len(f.Candidates))
		for i, cause := range f.Candidates {
			names[i] = string(cause)
		}
		f.Evidence = append(f.Evidence, "Not ruled out: "+strings.Join(names, ", ")+".")
	}
	return e.found(f)
}

// candidates are the causes that the data at hand can neither show nor rule out.
func (e *evidence) candidates() []report.Cause {
	if !e.harmed() || !driver.Of(e.Driver).UsesDatabase() {
		return nil
	}
	return slices.DeleteFunc(Causes(), func(name report.Cause) bool { return Of(name).possible == nil || !Of(name).possible(e) })
}

// mayBeIn reports whether holds are not known to be as usual, and the time may be going in those activities.
func (e *evidence) mayBeIn(activities ...frame.Activity) bool {
	x := e.excess()
	var connections float64
	for _, doing := range activities {
		connections += x.held[doing]
	}
	// A probe knows the application's part. The view alone knows all but the time that the server sees as idle.
	unseen := !x.profiled && (!e.sessions().seen || slices.Contains(activities, frame.DoingIdle) || slices.Contains(activities, frame.DoingNetwork))
	if unseen || x.profiled && !activities[0].InApplication() {
		connections += x.held[frame.DoingServer]
	}
	return !e.holdIsFlat(e.hold(e.trouble)) && connections >= leastExcess*x.held.sum()
}
