package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

const (
	// floorSpan is how long the floor of held connections is followed, and floorSteps in how many steps.
	floorSpan  = 8 * time.Second
	floorSteps = 4
)

func floorFrames(e *exam) int {
	return max(2*floorSteps, int(floorSpan/max(e.Resolution, model.FrameLength)))
}

// risingFloor finds a leak without seeing holders. The holds that ended account
// for some of the held connections; the rest are a floor, which a leak only raises.
func risingFloor(e *exam) *suspicion {
	if !e.Facts.Has(model.FactHold) && !e.sessions().seen {
		return nil
	}
	end := len(e.Frames)
	if e.harmed() {
		// Once the pool is full the floor cannot rise any more.
		end = min(end, e.onset+2)
	}
	frames := e.Frames[max(0, end-floorFrames(e)):end]
	if len(frames) < floorSteps {
		return nil
	}
	var floors [floorSteps]float64
	rises := 0
	for i := range floors {
		floors[i] = e.unaccounted(frames[i*len(frames)/floorSteps : (i+1)*len(frames)/floorSteps])
		if i > 0 && floors[i] < floors[i-1]-1 {
			return nil
		} else if i > 0 && floors[i] >= floors[i-1]+0.75 {
			rises++
		}
	}
	floor := e.unaccounted(e.Frames[max(0, len(e.Frames)-2):])
	if rises < 2 || floor-floors[0] < max(fewestLeaked, e.size()/5) || floor < floors[floorSteps-1]-1 || !e.floorIsIdle(floor) {
		return nil
	}
	f := leakFinding(int(floor+0.5), e.size())
	f.Since = frames[0].Start()
	f.Evidence = []string{
		fmt.Sprintf("The connections that never come back rose from %.0f to %.0f in %s, and never fell.", floors[0], floor, say(e.last.End.Sub(f.Since))),
		"This source does not name call sites. HikariCP logs them with leakDetectionThreshold; pgxwatch shows them here.",
	}
	found := e.found(f)
	found.through = e.last.End
	return found
}

// unaccounted is the least number of held connections that ended holds do not explain.
func (e *exam) unaccounted(frames []model.PoolFrame) float64 {
	f := merge(frames)
	return max(0, min(float64(f.Active.Min), float64(f.Active.Mean)-f.Hold.Sum.Seconds()/f.Span.Seconds()))
}

// floorIsIdle rules out statements that pile up, and callers who are only slow.
func (e *exam) floorIsIdle(floor float64) bool {
	s := e.sessions()
	if s.seen && s.held-s.running-s.locked < floor/2 {
		return false
	}
	if !e.Facts.Has(model.FactHold) {
		return s.held-s.busy() >= floor/2 && e.pool.Pooler == nil
	}
	all := merge(e.Frames)
	return all.Hold.Count > 0 && max(e.lately.Hold.Max, e.lately.Hold.Mean()) < max(suspectAge, 2*suspectHolds*all.Hold.Mean())
}
