package alerts

import (
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

// StateVersion is the format of a State as JSON.
const StateVersion = 1

// State is what an Evaluator and a Sender must remember for a restart to neither
// lose an alert, nor page for it again, nor leave it unresolved in Alertmanager.
type State struct {
	Version       int                 `json:"version"`
	Episodes      []savedEpisode      `json:"episodes,omitempty"`
	Resolved      []report.Alert      `json:"resolved,omitempty"`
	BestRates     map[string]float64  `json:"bestRates,omitempty"`
	Notifications []savedNotification `json:"notices,omitempty"`
	Dropped       int64               `json:"dropped,omitempty"`
}

type savedEpisode struct {
	Alert       report.Alert  `json:"alert"`
	HarmedUntil time.Time     `json:"harmedUntil"`
	Harm        string        `json:"harm"`
	Cause       string        `json:"cause,omitempty"`
	Instances   []string      `json:"instances,omitempty"`
	Linger      time.Duration `json:"linger"`
	Source      source        `json:"source"`
}

type savedNotification struct {
	Alert report.Alert `json:"alert"`
	Fired time.Time    `json:"fired"`
	Ended time.Time    `json:"ended,omitzero"`
	Told  bool         `json:"told,omitempty"`
	// Progress is by the Alertmanager's name.
	Progress map[string]savedProgress `json:"progress,omitempty"`
}

type savedProgress struct {
	Accepted time.Time `json:"accepted"`
	Resolved bool      `json:"resolved,omitempty"`
}

// Changes counts those that make it urgent to Save again.
func (e *Evaluator) Changes() int { return e.changes }

// Save adds the firing and the resolved alerts to a State.
func (e *Evaluator) Save(into *State) {
	into.Version, into.Resolved, into.BestRates = StateVersion, slices.Clone(e.resolved), maps.Clone(e.bestRates)
	for _, ep := range e.episodes {
		if ep.alert.State == report.AlertFiring {
			into.Episodes = append(into.Episodes, savedEpisode{
				Alert: ep.alert, HarmedUntil: ep.trouble.until, Harm: ep.trouble.description, Cause: ep.because,
				Instances: ep.trouble.instances, Linger: ep.linger, Source: ep.source,
			})
		}
	}
}

// Restore takes up the alerts of an earlier run. Call it before the first Evaluate.
func (e *Evaluator) Restore(state State) {
	e.resolved, e.bestRates = state.Resolved, state.BestRates
	for _, saved := range state.Episodes {
		saved.Alert.Restored = true
		e.episodes[identity{saved.Alert.Name, saved.Alert.Labels}] = &episode{
			alert: saved.Alert, because: saved.Cause, linger: saved.Linger, source: saved.Source,
			trouble: trouble{since: saved.Alert.Since, until: saved.HarmedUntil, description: saved.Harm, instances: saved.Instances},
		}
	}
}

// Changes counts those that make it urgent to Save again.
func (s *Sender) Changes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.outbox.changes
}

// Save adds the deliveries to a State.
func (s *Sender) Save(into *State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	into.Dropped = s.outbox.dropped
	for _, n := range s.outbox.notifications {
		saved := savedNotification{Alert: n.alert, Fired: n.fired, Ended: n.ended, Told: n.told, Progress: map[string]savedProgress{}}
		for r, p := range n.progress {
			saved.Progress[s.receivers[r].name] = savedProgress{p.accepted, p.resolved}
		}
		into.Notifications = append(into.Notifications, saved)
	}
}

// Restore takes up another Sender's deliveries. Call it before Run. Nothing shows
// that an Alertmanager stayed up in between, so whatever has not paged yet is held anew.
func (s *Sender) Restore(state State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outbox.dropped = state.Dropped
	for _, saved := range state.Notifications {
		n := &notification{alert: saved.Alert, fired: saved.Fired, ended: saved.Ended, told: saved.Told, progress: make([]progress, len(s.receivers))}
		for r, receiver := range s.receivers {
			p := saved.Progress[receiver.name]
			n.progress[r] = progress{accepted: p.Accepted, resolved: p.Resolved}
		}
		s.outbox.notifications[identity{n.alert.Name, n.alert.Labels}] = n
	}
}
