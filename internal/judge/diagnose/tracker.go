package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// A cause must hold for confirmAfter. "Unexplained" waits longer, to give the
	// causes their chance, and so does a cause that may be another one's consequence.
	confirmAfter       = 400 * time.Millisecond
	confirmWeak        = 1500 * time.Millisecond
	confirmUnexplained = 2500 * time.Millisecond
	confirmConsequence = 4 * time.Second
	// A detection may be out of sight for flicker, and a finding for linger, and go on.
	flicker = 600 * time.Millisecond
	linger  = 3 * time.Second

	// KeptFor is how long an ended finding stays listed, if it is among the newest maxEnded.
	KeptFor  = time.Hour
	maxEnded = 500
)

// Tracker turns the detections of successive snapshots into findings that begin
// and end once. The zero value is ready; it is not safe for concurrent use.
type Tracker struct {
	open      map[frame.PoolKey][]*tracked
	ended     []report.Finding
	baselines map[frame.PoolKey]*baseline
	looks     map[frame.PoolKey]look
}

// look is what the checks found in one revision of a pool.
type look struct {
	revision uint64
	found    []*detection
	// It holds until the pool has news if no check had to run, or if they had no server's view and no pooler to look at.
	uneventful, alone bool
}

// tracked is one finding while it goes on. Its cause and its start stay, and its words follow the evidence.
type tracked struct {
	// detection is the latest of its cause.
	detection
	// clearest is the latest of those that was not weak, and meanwhile the latest of another cause that kept it going. Either may be nil.
	clearest, meanwhile *detection
	firstSeen, lastSeen time.Time
	confirmed           bool
}

// Resume starts from the findings that a report had at now.
func (t *Tracker) Resume(findings []report.Finding, now time.Time) {
	t.open = map[frame.PoolKey][]*tracked{}
	for _, f := range findings {
		if f.Active() {
			t.open[f.PoolKey] = append(t.open[f.PoolKey], &tracked{detection: detection{Finding: f}, lastSeen: now, confirmed: true})
		}
	}
}

// Update takes the next snapshot, and returns the active findings, root cause
// first, and then those that ended within KeptFor, newest first.
func (t *Tracker) Update(snapshot report.Snapshot) []report.Finding {
	if t.open == nil {
		t.open = map[frame.PoolKey][]*tracked{}
	}
	if t.looks == nil || len(t.looks) > len(snapshot.Pools) {
		t.looks = make(map[frame.PoolKey]look, len(snapshot.Pools))
	}
	for i := range snapshot.Pools {
		t.baselineOf(snapshot.Pools[i].PoolKey).learn(&snapshot.Pools[i])
	}
	maps.DeleteFunc(t.baselines, func(_ frame.PoolKey, b *baseline) bool { return b.forgotten(snapshot.Now) })
	for i := range snapshot.Pools {
		for _, s := range t.detect(&snapshot.Pools[i]) {
			t.see(s, snapshot.Now)
		}
	}
	var active []report.Finding
	for key := range t.open {
		t.review(key, snapshot.Now)
		for _, tr := range t.open[key] {
			if tr.confirmed {
				active = append(active, tr.present())
			}
		}
	}
	slices.SortFunc(active, rootFirst)
	t.ended = slices.DeleteFunc(t.ended, func(f report.Finding) bool { return snapshot.Now.Sub(f.Until.Or(f.Since)) > KeptFor })
	return append(active, t.ended...)
}

// detect runs the checks on a pool, unless they would find what they did the last time.
func (t *Tracker) detect(pool *report.PoolWindow) []*detection {
	last, alone := t.looks[pool.PoolKey], pool.Database == nil && pool.Pooler == nil
	if pool.Unchanged(last.revision) && (last.uneventful && pool.Pooler == nil || last.alone && alone) {
		return last.found
	}
	var pooler *baseline
	if pool.Pooler != nil {
		pooler = t.baselineOf(pool.Pooler.PoolKey)
	}
	found, eventful := detectInPool(pool, t.baselineOf(pool.PoolKey), pooler)
	t.looks[pool.PoolKey] = look{revision: pool.Revision, found: found, uneventful: !eventful, alone: alone}
	return found
}

// Recall adds a pool's assessed past, of up to BaselineSpan, to what is usual for it.
func (t *Tracker) Recall(pool frame.PoolKey, past report.Timeline) {
	t.baselineOf(pool).recall(past)
	delete(t.looks, pool)
}

func (t *Tracker) baselineOf(pool frame.PoolKey) *baseline {
	if t.baselines == nil {
		t.baselines = map[frame.PoolKey]*baseline{}
	}
	if t.baselines[pool] == nil {
		t.baselines[pool] = newBaseline()
	}
	return t.baselines[pool]
}

func (t *Tracker) see(s *detection, now time.Time) {
	open := t.open[s.PoolKey]
	i := slices.IndexFunc(open, func(tr *tracked) bool { return tr.Cause == s.Cause })
	named := slices.IndexFunc(open, isCause)
	vague := s.Cause == report.CauseUnexplained || s.weak
	if root := slices.IndexFunc(open, func(tr *tracked) bool { return tr.explainsIdleness(s) }); root >= 0 {
		named, vague = root, true
	}
	switch {
	case vague && named >= 0 && (i < 0 || !isCause(open[i])):
		// The evidence for a cause ages out of the window while its harm goes on.
		tr := open[named]
		tr.meanwhile, tr.lastSeen, tr.through = s, now, frame.Later(tr.through, s.through)
	case i >= 0:
		open[i].take(s, now)
	default:
		tr := &tracked{firstSeen: now}
		tr.take(s, now)
		t.open[s.PoolKey] = append(open, tr)
	}
}

// explainsIdleness reports whether s sees only the idleness of the holders that tr has the cause for.
func (tr *tracked) explainsIdleness(s *detection) bool {
	return tr.confirmed && Of(tr.Cause).looksIdle && s.Cause != tr.Cause && s.idler != "" && s.idler == tr.idler
}

// take gives the finding the words of a newer detection of its cause.
func (tr *tracked) take(s *detection, now time.Time) {
	since, through := frame.Earlier(tr.Since, s.Since), s.through
	if s.weak && tr.confirmed {
		since, through = tr.Since, frame.Later(tr.through, through)
	}
	tr.detection, tr.meanwhile, tr.lastSeen = *s, nil, now
	tr.Since, tr.through = since, through
	if !s.weak {
		tr.clearest = s
	}
}

// present returns the finding as it stands, with the harm as it is now. Once its cause has been out of sight
// for a while it dates the rest: an operator must not end a session that blocks nobody any more.
func (tr *tracked) present() report.Finding {
	f := tr.Finding
	if f.Faded {
		return f // It was resumed in such words.
	}
	f.Faded = tr.weak && tr.clearest != nil
	if tr.meanwhile == nil || f.Worded.IsZero() {
		return f
	}
	var harm []string
	if tr.meanwhile.harm != "" {
		harm = []string{tr.meanwhile.harm}
	}
	signs := slices.DeleteFunc(slices.Clone(f.Evidence), func(line string) bool { return line == tr.harm })
	unseen := tr.through.Sub(f.Worded)
	if unseen <= linger {
		f.Evidence = slices.Concat(signs, harm)
		return f
	}
	ago := words.Duration(unseen.Round(time.Second))
	f.Faded, f.Instances, f.Do = true, tr.meanwhile.Instances, cmp.Or(Of(f.Cause).do, f.Do)
	f.Summary = fmt.Sprintf("as last seen %s ago, %s", ago, f.Summary)
	f.Evidence = slices.Concat(harm, []string{"The trouble goes on, but its cause is no longer seen. What follows is from " + ago + " ago."}, signs)
	return f
}

func isCause(tr *tracked) bool { return tr.confirmed && tr.Cause != report.CauseUnexplained }

// review confirms, ends and drops one pool's detections.
func (t *Tracker) review(key frame.PoolKey, now time.Time) {
	open := t.open[key]
	for _, tr := range open {
		tr.confirmed = tr.confirmed || tr.certain || tr.lastSeen.Sub(tr.firstSeen) >= tr.confirmsAfter(open, now)
	}
	explained := slices.ContainsFunc(open, isCause)
	overtaken := map[*tracked]bool{}
	for _, tr := range open {
		overtaken[tr] = slices.ContainsFunc(open, tr.wasSymptomOf)
	}
	open = slices.DeleteFunc(open, func(tr *tracked) bool {
		unseen := now.Sub(tr.lastSeen)
		switch {
		case tr.Cause == report.CauseUnexplained && explained, overtaken[tr]:
			return true
		case unseen > linger, unseen > flicker && !tr.confirmed && tr.Cause != report.CauseUnexplained:
			// Harm that was over before anything explained it is still worth a record.
			if tr.confirmed || tr.Cause == report.CauseUnexplained {
				t.end(tr)
			}
			return true
		}
		return false
	})
	t.open[key] = open
	if len(open) == 0 {
		delete(t.open, key)
	}
}

// wasSymptomOf reports whether tr was a first, brief guess at the trouble that root explains.
func (tr *tracked) wasSymptomOf(root *tracked) bool {
	brief := tr.lastSeen.Sub(tr.firstSeen) < linger && root.lastSeen.Sub(tr.lastSeen) > flicker
	return root.confirmed && rank(root.Cause) < rank(tr.Cause) && brief
}

func (tr *tracked) confirmsAfter(open []*tracked, now time.Time) time.Duration {
	if tr.Cause == report.CauseUnexplained {
		return confirmUnexplained
	}
	for _, other := range open {
		// Two causes that one look finds together are independent, but needless dials follow from most trouble.
		together := other.lastSeen.Equal(now) && tr.lastSeen.Equal(now) && rank(tr.Cause) <= rank(Overload)
		if (other.confirmed || other.lastSeen.Equal(now)) && !together && rank(tr.Cause) > rank(other.Cause) {
			return confirmConsequence
		}
	}
	if tr.weak {
		return confirmWeak
	}
	return confirmAfter
}

func (t *Tracker) end(tr *tracked) {
	f := cmp.Or(tr.clearest, &tr.detection).Finding
	f.Since = tr.Since
	f.Until = frame.Known(frame.Later(tr.through, f.Since))
	// Findings of one episode stay together, root cause first.
	i := 0
	for i < len(t.ended) && t.ended[i].PoolKey == f.PoolKey && t.ended[i].Until.Or(f.Since).After(f.Since) && rootFirst(t.ended[i], f) < 0 {
		i++
	}
	t.ended = slices.Insert(t.ended[:min(len(t.ended), maxEnded-1)], min(i, maxEnded-1), f)
}

func rootFirst(a, b report.Finding) int {
	return cmp.Or(rank(a.Cause)-rank(b.Cause), a.Since.Compare(b.Since), cmp.Compare(a.Service, b.Service), cmp.Compare(a.Pool, b.Pool))
}
