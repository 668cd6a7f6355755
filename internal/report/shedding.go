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

// Shedding is what became of a gate's callers, over all instances.
type Shedding struct {
	Gate string
	// Callers counts those whose wait at the gate ended, as the gate's metrics do. The gate turned away
	// the Refused, and those who GaveUp left of themselves.
	Refused, GaveUp, Callers int64
	// Until is the end of the last frame with a refusal.
	Until     time.Time
	Instances []string
}

// SheddingOf counts the callers of one frame.
func SheddingOf(f frame.GateFrame) (s Shedding) {
	s.count(&f)
	return s
}

func (s *Shedding) count(f *frame.GateFrame) {
	s.Refused += f.Rejected()
	s.GaveUp += f.Cancelled
	s.Callers += f.Admitted + f.Cancelled + f.Rejected()
}

// Stopped counts the callers who never reached the pool.
func (s Shedding) Stopped() int64 { return s.Refused + s.GaveUp }

// Unserved counts the callers who got no connection, at the gate or at the pool behind it.
func (s Shedding) Unserved(pool frame.PoolFrame) int64 {
	return s.Stopped() + pool.Timeouts + pool.Refused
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

func (s *Shedding) add(instance string, frames []frame.GateFrame) {
	before := s.Refused
	for i := range frames {
		f := &frames[i]
		s.count(f)
		if f.Rejected() > 0 {
			s.Until = frame.Later(s.Until, f.End)
		}
	}
	if s.Refused > before {
		s.Instances = append(s.Instances, instance)
	}
}
