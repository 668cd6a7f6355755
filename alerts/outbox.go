package alerts

import (
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

const (
	// causeWait is how long a pool's alert waits for its cause: the first
	// notification is the one that people read.
	causeWait = 2 * time.Second
	// resendInterval is how soon an Alertmanager that restarted, and so forgot, hears again.
	resendInterval = 15 * time.Second
	// heartbeatInterval is the same for the watchdog, whose delivery tells the go or no-go that an Alertmanager answers.
	heartbeatInterval = 2 * time.Second
	// lease is how long Alertmanager keeps an alert that it hears no more of. It
	// is Prometheus's figure, and is ample for the dashboard to restart.
	lease = 4 * time.Minute
	// notifyTime is how long Alertmanager must hold an alert to have told someone:
	// its usual group_wait, and some to spare.
	notifyTime = 45 * time.Second
	// replayFor is how long an episode that nobody was told of is sent as firing.
	// Alertmanager says nothing of an alert that arrives already resolved.
	replayFor = time.Minute
	// An episode that has ended is given up after owedFor, or when maxNotices are kept.
	owedFor    = 24 * time.Hour
	maxNotices = 10_000
	// maxBatch keeps a request small; the rest follow in the next.
	maxBatch = 256
)

// outbox knows what each Alertmanager has yet to hear. It does no I/O and has no
// clock. Receivers are numbered from 0.
type outbox struct {
	receivers int
	notices   map[identity]*notice
	dropped   int64
}

// notice is one episode on its way to people.
type notice struct {
	alert model.Alert
	// fired is when it was first offered, and ended is zero while it fires.
	fired, ended time.Time
	// replayUntil keeps it firing after its end.
	replayUntil time.Time
	// told is set once some Alertmanager has held it for long enough, or to its end.
	told     bool
	progress []progress
}

// progress is how far a notice has got with one receiver.
type progress struct {
	// heldSince begins an unbroken run of accepted sends. A failure ends it,
	// because an Alertmanager that goes down forgets its alerts.
	heldSince time.Time
	accepted  time.Time
	cause     model.Cause
	resolved  bool
	problem   string
}

// message is a notice as it stood when it was sent.
type message struct {
	notice           *notice
	alert            model.Alert
	starts, ends     time.Time
	replay, resolved bool
}

// update takes in the current alerts. Whatever no longer fires has ended.
func (o *outbox) update(alerts []model.Alert, now time.Time) {
	firing := make(map[identity]bool, len(alerts))
	for _, a := range alerts {
		if a.State != model.AlertFiring {
			continue
		}
		id := identity{a.Name, a.Labels}
		firing[id] = true
		n := o.notices[id]
		if n == nil || !n.ended.IsZero() && !n.firing(now) {
			n = &notice{alert: a, fired: now, progress: make([]progress, o.receivers)}
			o.notices[id] = n
		}
		// An episode that begins before the last was delivered carries its start.
		a.Since = n.alert.Since
		n.alert, n.ended = a, time.Time{}
	}
	maps.DeleteFunc(o.notices, func(id identity, n *notice) bool {
		if firing[id] {
			return false
		}
		if n.ended.IsZero() {
			n.ended = now
		}
		age, crowded := now.Sub(n.ended), len(o.notices) > maxNotices
		if n.told {
			// It stays for as long as its deliveries are shown.
			return age > resolvedFor && !n.firing(now) || crowded
		}
		if age > owedFor || crowded {
			o.dropped++
			return true
		}
		return false
	})
}

// owed reports whether the episode ended with nobody told, and with no Alertmanager about to tell.
func (n *notice) owed() bool {
	return !n.ended.IsZero() && !n.told && !slices.ContainsFunc(n.progress, func(p progress) bool { return !p.heldSince.IsZero() })
}

func (n *notice) firing(now time.Time) bool {
	return n.ended.IsZero() || n.owed() || now.Before(n.replayUntil)
}

// due returns what receiver r should be sent now, what it has gone longest without first.
func (o *outbox) due(r int, now time.Time) []message {
	var batch []message
	for _, n := range o.notices {
		if n.due(n.progress[r], now) {
			batch = append(batch, n.message(now))
		}
	}
	slices.SortFunc(batch, func(a, b message) int { return a.notice.progress[r].accepted.Compare(b.notice.progress[r].accepted) })
	return batch[:min(len(batch), maxBatch)]
}

func (n *notice) due(p progress, now time.Time) bool {
	if !n.firing(now) {
		return !p.resolved
	}
	cause := n.alert.Annotations.Cause
	unexplained := n.alert.Labels.Pool != "" && (cause == "" || cause == model.CauseUnexplained)
	if unexplained && now.Sub(n.fired) < causeWait {
		return false
	}
	interval := resendInterval
	if n.alert.Name == watchdog.name {
		interval = heartbeatInterval
	}
	return p.heldSince.IsZero() || p.cause != cause || now.Sub(p.accepted) >= interval
}

func (n *notice) message(now time.Time) message {
	m := message{notice: n, alert: n.alert, starts: n.alert.Since, replay: n.owed(), resolved: !n.firing(now)}
	if m.starts.After(n.fired) {
		m.starts = n.fired // a source's clock may be a little ahead
	}
	// After a restart the alert is pending for as long again, and must not lapse meanwhile.
	m.ends = now.Add(lease + min(n.fired.Sub(m.starts), time.Hour))
	if m.resolved {
		m.ends = model.Later(n.ended, n.replayUntil)
	}
	if !n.replayUntil.IsZero() && !n.ended.IsZero() || m.replay {
		m.alert.Annotations.Description += " It ended at " + n.ended.UTC().Format(time.TimeOnly) + " UTC, while Alertmanager could not be reached."
	}
	return m
}

// record notes how a request to receiver r went.
func (o *outbox) record(r int, batch []message, err error, now time.Time) {
	if err != nil {
		for _, n := range o.notices {
			if p := &n.progress[r]; !p.resolved || n.firing(now) {
				p.heldSince, p.problem = time.Time{}, err.Error()
			}
		}
		return
	}
	for _, m := range batch {
		n, p := m.notice, &m.notice.progress[r]
		if !p.heldSince.IsZero() && (m.resolved || now.Sub(p.heldSince) >= notifyTime) {
			n.told = true
		}
		if m.replay {
			n.replayUntil = now.Add(replayFor)
		}
		if p.heldSince.IsZero() && !m.resolved {
			p.heldSince = now
		}
		p.accepted, p.cause, p.resolved, p.problem = now, m.alert.Annotations.Cause, m.resolved, ""
	}
}
