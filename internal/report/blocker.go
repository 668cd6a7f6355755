package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// BlockersKept is how long a blocker stays listed. On a hot row each one lasts for milliseconds, and few looks catch one.
	BlockersKept = 15 * time.Second
	maxBlockers  = 12
)

// Blocker is a session that others wait for, and that waits for nobody itself.
type Blocker struct {
	Session
	// Blocks counts the sessions behind it, of the few that were looked up.
	Blocks int       `json:"blocks"`
	Seen   time.Time `json:"seen"`
	// Holder names the pool and the route that held the session, where that is known.
	Holder string `json:"holder,omitempty"`
	// Behind are the sessions that Blocks counts.
	Behind []Session `json:"behind,omitempty"`
}

// Queue is what the sessions that wait for one lock most likely share.
type Queue struct{ Database, Statement string }

// Queue returns the one that it is in while it waits.
func (s Session) Queue() Queue { return Queue{s.Database, s.Statement} }

// WaitsLike returns the test for waiters whose blockers are those of some sessions.
// Few waiters are looked up, so in a queue where none of these was, another's stands for them.
func WaitsLike(ours []Session) func(Session) bool {
	waiting, lookedUp := map[uint32]bool{}, map[Queue]bool{}
	for _, s := range ours {
		if s.State == SessionLocked {
			waiting[s.PID], lookedUp[s.Queue()] = true, lookedUp[s.Queue()] || len(s.BlockedBy) > 0
		}
	}
	return func(s Session) bool {
		known, queued := lookedUp[s.Queue()]
		return waiting[s.PID] || queued && !known
	}
}

// Blockers returns the heads of the sample's chains of waits, those that block the most first.
func (s DatabaseSample) Blockers() []Blocker {
	if !slices.ContainsFunc(s.Sessions, func(session Session) bool { return len(session.BlockedBy) > 0 }) {
		return nil
	}
	byPID := make(map[uint32]Session, len(s.Sessions))
	for _, session := range s.Sessions {
		byPID[session.PID] = session
	}
	heads := map[uint32]Blocker{}
	for _, waiter := range s.Sessions {
		if len(waiter.BlockedBy) == 0 {
			continue
		}
		head := waiter
		// The bound ends the walk round a deadlock.
		for hops := 0; len(head.BlockedBy) > 0 && hops < len(byPID); hops++ {
			pid := head.BlockedBy[0]
			head = byPID[pid]
			head.PID = pid
		}
		behind := heads[head.PID].Behind
		behind = append(behind, waiter)
		heads[head.PID] = Blocker{Session: head, Blocks: len(behind), Seen: s.End, Behind: behind}
	}
	return slices.SortedFunc(maps.Values(heads), func(a, b Blocker) int { return cmp.Or(b.Blocks-a.Blocks, cmp.Compare(a.PID, b.PID)) })
}

// RecentBlockers returns those of the latest sample, and then those of the last BlockersKept.
// Sessions that take turns with one statement are listed once.
func (d Database) RecentBlockers() []Blocker {
	latest, _ := d.Latest()
	blockers := latest.Blockers()
	for _, old := range d.Blockers {
		replaced := slices.ContainsFunc(blockers, func(b Blocker) bool { return b.PID == old.PID || b.Queue() == old.Queue() })
		if !replaced && latest.End.Sub(old.Seen) <= BlockersKept {
			blockers = append(blockers, old)
		}
	}
	return blockers[:min(len(blockers), maxBlockers)]
}

// Blockers returns those of its database's recent ones that hold up the pool's own sessions.
func (w PoolWindow) Blockers() []Blocker {
	if w.Database == nil {
		return nil
	}
	blockers := w.Database.RecentBlockers()
	if len(blockers) == 0 {
		return nil
	}
	latest, _ := w.Database.Latest()
	isOurs := w.Sessions().On(w.Instances...)
	likeOurs := WaitsLike(slices.DeleteFunc(slices.Clone(latest.Sessions), func(s Session) bool { return !isOurs(&s) }))
	blockers = slices.DeleteFunc(blockers, func(b Blocker) bool {
		return !slices.ContainsFunc(b.Behind, func(s Session) bool { return isOurs(&s) || likeOurs(s) })
	})
	return w.Database.NameHolders(blockers, w.HolderOf)
}

// HolderOf names the pool and the route that hold a session now. It is empty if the pool does not.
func (w PoolWindow) HolderOf(pid uint32) string {
	for i := range w.Instances {
		in := &w.Instances[i]
		for _, group := range in.Callers.Holders {
			if slices.ContainsFunc(group.Calls, func(c frame.Call) bool { return c.PID == pid }) {
				return w.String() + ", " + cmp.Or(group.Route, in.Names.Titles().Site(group.Stack).String())
			}
		}
	}
	return ""
}

// NameHolders says who holds each blocker that is still in its transaction. After that, its session may have changed hands.
func (d Database) NameHolders(blockers []Blocker, holderOf func(pid uint32) string) []Blocker {
	latest, _ := d.Latest()
	blockers = slices.Clone(blockers)
	for i, b := range blockers {
		sameTransaction := func(s Session) bool { return s.PID == b.PID && s.TransactionAge >= latest.End.Sub(b.Seen) }
		if slices.ContainsFunc(latest.Sessions, sameTransaction) {
			blockers[i].Holder = holderOf(b.PID)
		}
	}
	return blockers
}
