package diagnose

import (
	"fmt"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// unexplained: callers are harmed, and no cause fits. It says what would decide.
func unexplained(e *exam) *suspicion {
	if e.harmedFor < lastingHarm {
		return nil
	}
	s := e.sessions()
	switch {
	case e.now.DialsFailed > 0 && len(e.now.Errors) > 0:
		return e.foundUnexplained(
			fmt.Sprintf("%s dials a second fail, with code %s", words.Number(e.now.Rate(e.now.DialsFailed)), e.now.Errors[0].Code),
			"A code that starts with 28 is a wrong password or role; 3D000 is a missing database.",
			"Read the server's log, and try the pool's connection string by hand.")
	case e.paused():
		if found := pausedApplication(e); found != nil {
			return found
		}
	case s.seen && e.serverStarved():
		return e.foundUnexplained(
			"the whole database is slow, not one statement",
			fmt.Sprintf("The dashboard's own trivial query takes up to %s, and %.0f sessions of other clients are running.", say(s.took), s.foreign),
			"Look at the database's machine: CPU, disk, and what else runs there.")
	}
	missing, do := e.missingEvidence()
	if !e.Facts.CountsWaits() && e.now.Waiting.Count > 0 {
		return e.foundUnexplained(words.Count(e.now.Waiting.Count, "caller")+" stand in the queue, and the data does not show why", missing, do)
	}
	return e.foundUnexplained(fmt.Sprintf("%s of callers wait too long or give up, and the data does not show why", words.Share(max(e.now.Harm.Share(), frame.HarmShare))), missing, do)
}

// firstFill reports whether the harm is only that of a new pool's first dials, however slow they are.
func (e *exam) firstFill() bool {
	if !e.harmed() || e.episode[len(e.episode)-1].End.Sub(e.Started) > settledAge {
		return false
	}
	fill := merge(e.episode)
	return fill.DialsFailed == 0 && (fill.Opening.Max > 0 || fill.Opened.Sum() > 0)
}

func (e *exam) missingEvidence() (missing, do string) {
	s := e.sessions()
	switch {
	case e.coarse():
		return fmt.Sprintf("It is read every %s, and a burst fits between two readings.", say(e.Resolution)),
			"Read its metrics page directly, every second, with --target."
	case e.pool.Database == nil:
		return "The database's own view would tell whether the held connections run, wait for locks or sit idle.",
			"Start the dashboard with --database."
	case !s.seen:
		return "The database's view is not working, and it would tell what the held connections do.",
			"See what the Database page says is wrong."
	case s.busy() < accountShare*s.held:
		return fmt.Sprintf("%.0f connections are held, but only %.0f sessions are busy: the time goes in the application, a pooler or the network.", s.held, s.busy()),
			"Look at the holders on the pool's page. If there is a PgBouncer, add its console as a target."
	case e.usual().hold == 0:
		return "Ten seconds of calm traffic, with hold times, would tell more callers from slower work.",
			"Look at the top statements on the Database page."
	}
	return "The evidence fits none of the known causes well enough.", "Look at the pool's holders, and at the Database page."
}

func (e *exam) foundUnexplained(summary, evidence, do string) *suspicion {
	f := report.Finding{
		Cause: report.CauseUnexplained, Summary: summary, Evidence: []string{evidence, e.sayLoad()}, Candidates: e.candidates(),
		Do: do, Avoid: "Growing the pool on a guess: it makes most causes worse.",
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
func (e *exam) candidates() []report.Cause {
	if !e.harmed() {
		return nil
	}
	s := e.sessions()
	flat, up := e.holdIs(e.hold(e.now))
	holders := e.Facts.Has(frame.FactHolders)
	var causes []report.Cause
	for _, c := range []struct {
		cause report.Cause
		open  bool
	}{
		{report.CauseOverload, !up || e.arrivalsUp(e.now)},
		{report.CauseSlowQuery, !flat && (!s.seen || s.mostly(s.running))},
		{report.CauseLockContention, !flat && !s.seen},
		{report.CauseIdleInTransaction, !flat && (!s.seen || s.mostly(s.inTransaction))},
		{report.CauseLeak, !flat && !s.mostly(s.running+s.locked) && (!holders || e.now.Released == 0)},
		{report.CauseNestedAcquire, !flat && !s.mostly(s.running+s.locked) && !holders},
		{report.CauseColdPool, e.now.Opened.Sum() > e.now.Closed.Sum()},
		{report.CausePoolerQueue, !flat && s.seen && !s.joined && s.busy() < accountShare*s.held && e.pool.Pooler == nil},
		{report.CauseServerLimit, !e.now.IsFull() && !e.Facts.Has(frame.FactDialFailures) && !s.seen},
	} {
		if c.open {
			causes = append(causes, c.cause)
		}
	}
	return causes
}
