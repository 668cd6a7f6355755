package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// deadIdle is the least idleness that a cut-off could punish. A connection that
// broke sooner was lost with its server.
const deadIdle = 500 * time.Millisecond

// DeadConnections is when something on the path ends connections that sit idle.
var DeadConnections = register(Cause{
	Name: "dead_connections", rank: 100,
	check: deadConnections, order: 20,
	do:    "Turn keepalive on, at an interval well below the idle time after which they die, or set the lifetime below that time.",
	avoid: "Shorter acquire timeouts, which turn the redial into an error.",
	Cures: []report.Setting{report.SettingKeepalive, report.SettingIdleTimeout, report.SettingMaxLifetime},
})

func deadConnections(e *evidence) *detection {
	if !e.Facts.Has(frame.FactHolders) {
		return serverTimedOut(e)
	}
	since := e.recent[0].Start()
	if e.harmed() && e.episode[0].Start().Before(since) {
		since = e.episode[0].Start()
	}
	var dead []frame.Event
	var timedOut, others int
	for _, event := range e.Events {
		switch broke := event.Close == frame.CloseBroken || event.Close == frame.CloseFailedPing; {
		case event.At.Before(since):
		case broke && event.Code == frame.CodeIdleSessionTimeout:
			dead = append(dead, event)
			timedOut++
		case broke && event.IdleFor >= deadIdle && event.Code != frame.CodeTerminated:
			dead = append(dead, event)
		case event.Kind == frame.EventDialFailed, broke && event.Code != "":
			return nil
		case broke, event.Close == frame.CloseCancelled && event.IdleFor < deadIdle:
			others++
		}
	}
	onlyIdleDied := len(dead) >= 2 && others <= len(dead)/4
	if timedOut == 0 && (!onlyIdleDied || e.dialsHang() || e.serverWasAway(since)) {
		return nil
	}
	shortest := slices.MinFunc(dead, func(a, b frame.Event) int { return int(a.IdleFor - b.IdleFor) }).IdleFor
	f := deadFinding(int64(len(dead)), dead[0].At)
	f.Evidence = []string{fmt.Sprintf("Each had been idle for %s or more; connections in use did not break.", say(shortest))}
	if timedOut > 0 {
		f.Blame = "idle_session_timeout"
		f.Evidence = append(f.Evidence, "The server said that it had ended them for idle_session_timeout (57P05).")
	} else {
		f.Evidence = append(f.Evidence, "The server gave no reason, which points to a NAT, firewall or balancer between the two.")
	}
	return e.found(f)
}

// serverWasAway reports whether the monitor, which is never idle, lost the server too.
func (e *evidence) serverWasAway(since time.Time) bool {
	db := e.pool.Database
	if db == nil || len(db.Samples) == 0 {
		return false
	}
	// A gap between samples is no proof: the monitor also rests after a slow answer.
	if back := frame.Between(db.Samples, db.Failed, e.pool.Now); db.Failed.After(since.Add(-lookSpan)) && len(back) > 0 && back[0].Counts.Sum() == 0 {
		return true
	}
	// A login that is read-only on purpose says nothing of a failover.
	demoted := db.ReadOnly && e.pool.SessionSettings().ReadOnly.Or(false)
	return demoted || db.Problem != "" && !db.Restricted
}

// serverTimedOut finds the same without close reasons: the server has an idle
// timeout, and had fewer sessions than the pool believed before the pool closed some.
func serverTimedOut(e *evidence) *detection {
	db, closed := e.server(), e.recentSum.Closed[frame.CloseUnknown]
	if db == nil || e.pool.Pooled() || closed < 2 || e.serverWasAway(e.recent[0].Start()) {
		return nil
	}
	timeout := e.shortestPossible(idleTimer)
	if timeout == 0 {
		return nil
	}
	since := e.firstRecent(func(f frame.PoolFrame) bool { return f.Closed[frame.CloseUnknown] > 0 })
	// A close that is derived from the total shows up to a reading late.
	believed, real := e.countsAt(since)
	if believed-real < 2 {
		believed, real = e.countsAt(since.Add(-e.Resolution / 2))
	}
	if believed-real < 2 {
		return nil
	}
	f := deadFinding(closed, since)
	f.Evidence = []string{
		fmt.Sprintf("The pool counted %d connections while the server had %d sessions.", believed, real),
		fmt.Sprintf("The server ends a session that is idle for %s.", say(timeout)),
	}
	return e.found(f)
}

// countsAt returns the service's connections at its last readings before a
// moment, and the most sessions that the server had around those readings.
func (e *evidence) countsAt(at time.Time) (believed, real int64) {
	// A gauge may be cached for a second, and the server is not sampled at the same instant.
	const lag = 1500 * time.Millisecond
	for _, in := range e.pool.Fresh() {
		frames := frame.Between(in.Frames, time.Time{}, at)
		if len(frames) == 0 {
			continue
		}
		last := frames[len(frames)-1]
		samples := frame.Between(e.server().Samples, last.End.Add(-lag), last.End)
		if len(samples) == 0 {
			return 0, 0
		}
		believed += int64(last.Total.Last)
		for _, sample := range samples {
			real = max(real, sample.Counts.Sum())
		}
	}
	return believed, real
}

func deadFinding(dead int64, since time.Time) report.Finding {
	return report.Finding{
		Since:   since,
		Summary: fmt.Sprintf("%s died while idle, and failed when callers next tried to use them", words.Count(dead, "connection")),
	}
}
