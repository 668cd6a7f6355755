package report

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// ShedShare is the share of its callers that a gate must refuse to be shedding.
	ShedShare = 0.1
	// ShedSpan is what the verdict takes that share over.
	ShedSpan = 3 * time.Second
	// fewestRefused leaves out a quiet gate's odd refusal.
	fewestRefused = 3
)

// Shedding is how many callers one gate has refused lately, over all instances.
type Shedding struct {
	Gate             string
	Refused, Callers int64
	// Until is the end of the last frame with a refusal.
	Until     time.Time
	Instances []string
}

// Share returns the refused callers' share of all.
func (s Shedding) Share() float64 { return float64(s.Refused) / float64(max(1, s.Callers)) }

// Exceeds reports whether more than a share of the callers were refused.
func (s Shedding) Exceeds(share float64) bool { return s.Refused >= fewestRefused && s.Share() > share }

func (s Shedding) String() string {
	return fmt.Sprintf("the gate %s refuses %s of its callers", s.Gate, words.Share(s.Share()))
}

// Shedding returns the gate that refused the greatest share of its callers in the last d. It is zero if none refused any.
func (w PoolWindow) Shedding(d time.Duration) (worst Shedding) {
	var gates map[string]Shedding
	for i := range w.Instances {
		in := &w.Instances[i]
		if in.Stale || len(in.Gates) == 0 {
			continue
		}
		if gates == nil {
			gates = map[string]Shedding{}
		}
		for _, gate := range in.Gates {
			sum := gates[gate.Name]
			sum.Gate = gate.Name
			sum.add(in.Instance, lastOf(gate.Frames, d))
			gates[gate.Name] = sum
		}
	}
	for _, gate := range gates {
		if gate.Refused >= fewestRefused && (gate.Share() > worst.Share() || gate.Share() == worst.Share() && gate.Gate < worst.Gate) {
			worst = gate
		}
	}
	return worst
}

// add counts callers as their wait at the gate ends, as the gate's metrics do.
func (s *Shedding) add(instance string, frames []frame.GateFrame) {
	before := s.Refused
	for i := range frames {
		f := &frames[i]
		s.Refused += f.Rejected()
		s.Callers += f.Admitted + f.Cancelled + f.Rejected()
		if f.Rejected() > 0 {
			s.Until = frame.Later(s.Until, f.End)
		}
	}
	if s.Refused > before {
		s.Instances = append(s.Instances, instance)
	}
}
