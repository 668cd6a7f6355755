package metrics

import "time"

const (
	// PeakWindow is how long a peak stays visible, at least: Prometheus's
	// default scrape interval, so that no scrape can miss one.
	PeakWindow = time.Minute
	peakStep   = 5 * time.Second
	peakSlots  = int64(PeakWindow/peakStep) + 1
)

// peak is the highest value in the PeakWindow before the latest one.
type peak struct {
	latest int64
	slots  [peakSlots]struct {
		step  int64
		value float64
	}
}

func (p *peak) add(at time.Time, v float64) {
	p.latest = max(0, at.Unix()/int64(peakStep/time.Second))
	slot := &p.slots[p.latest%peakSlots]
	if slot.step != p.latest || v > slot.value {
		slot.step, slot.value = p.latest, v
	}
}

func (p *peak) value() float64 {
	highest := p.slots[p.latest%peakSlots].value
	for _, slot := range p.slots {
		if age := p.latest - slot.step; age >= 0 && age < peakSlots {
			highest = max(highest, slot.value)
		}
	}
	return highest
}

// lowest is the opposite of peak.
type lowest struct{ negated peak }

func (f *lowest) add(at time.Time, v float64) { f.negated.add(at, -v) }

// Subtracting from zero, unlike negating, never gives "-0".
func (f *lowest) value() float64 { return 0 - f.negated.value() }
