package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// The floor of held connections is followed over floorSpan, in floorSteps.
	floorSpan  = 8 * time.Second
	floorSteps = 4
	// longHeld is how long half a pool must have been out of use to be the reason that it ran dry.
	longHeld = 30 * time.Second
)

// risingFloor finds a leak without seeing holders. The holds that ended account
// for some of the held connections; the rest are a floor, which a leak only raises.
func risingFloor(e *exam) *suspicion {
	if e.floor() < fewestLeaked || !e.Facts.Has(frame.FactHold) && !e.sessions().seen {
		return nil
	}
	end := len(e.Frames)
	if e.harmed() {
		// Once the pool is full the floor cannot rise any more.
		end = min(end, e.onset+2)
	} else if e.last.End.Sub(e.Frames[0].Start()) < floorSpan {
		// In less time a stall looks the same, and with nobody harmed the answer can wait.
		return nil
	}
	// A slow leak shows only over a longer span. Without holds, so would growing traffic.
	for n := e.floorFrames(); ; n *= 2 {
		if found := e.leakOver(e.Frames[max(0, end-n):end]); found != nil || n >= end || !e.Facts.Has(frame.FactHold) {
			return found
		}
	}
}

func (e *exam) floorFrames() int {
	return max(2*floorSteps, int(floorSpan/max(e.Resolution, frame.FrameLength)))
}

func (e *exam) leakOver(frames []frame.PoolFrame) *suspicion {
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
	floor := e.floor()
	reached := floor
	if len(frames) > e.floorFrames() {
		// A long span has time for a stray rise or two, and a stall at its end must not make a leak of them.
		reached = floors[floorSteps-1]
	}
	rose := rises >= 2 && reached-floors[0] >= max(fewestLeaked, e.size()/5)
	// Of a leak that took hours, only the last connections are seen to go.
	drained := e.harmed() && e.Facts.Has(frame.FactHold) && e.episode[0].Start().Sub(frames[0].Start()) >= longHeld &&
		floors[0] >= max(fewestLeaked, e.size()/2) && floor > e.size()-0.5
	if !rose && !drained || floor < floors[floorSteps-1]-1 || !e.floorIsIdle(floor) || e.onlyDialing(frames, floor-floors[0]) {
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

func (e *exam) floor() float64 { return e.unaccounted(e.Frames[max(0, len(e.Frames)-2):]) }

// unaccounted is the least number of held connections that ended holds do not explain.
func (e *exam) unaccounted(frames []frame.PoolFrame) float64 {
	f := merge(frames)
	f.Hold.Sum += time.Duration(f.Hold.Count) * driver.Of(e.Driver).HoldResolution
	return max(0, min(float64(f.Active.Min), float64(f.Active.Mean)-f.Hold.Sum.Seconds()/f.Span.Seconds()))
}

// floorIsIdle rules out statements that pile up, and callers who are only slow.
func (e *exam) floorIsIdle(floor float64) bool {
	s := e.sessions()
	if s.seen && s.held-s.running-s.locked < floor/2 {
		return false
	}
	if !e.Facts.Has(frame.FactHold) {
		return s.held-s.busy() >= floor/2 && !e.pool.Pooled()
	}
	all := merge(e.Frames)
	return all.Hold.Count > 0 && max(e.lately.Hold.Max, e.lately.Hold.Mean()) < max(suspectAge, 2*suspectHolds*all.Hold.Mean())
}

// onlyDialing reports whether the server lacks the sessions for most of the floor's
// rise over frames. database/sql, which tells no holds, counts a dial that hangs as in use.
func (e *exam) onlyDialing(frames []frame.PoolFrame, rise float64) bool {
	if e.Facts.Has(frame.FactHold) {
		return false
	}
	db, s, since := e.server(), e.sessions(), frames[0].Start()
	for _, timeout := range []time.Duration{e.shortestPossible(idleTimer), e.shortestPossible(transactionTimer)} {
		if timeout > 0 && timeout < e.pool.Now.Sub(since) {
			// The server may have ended leaked sessions, which the pool goes on counting.
			return false
		}
	}
	// Other instances' idle sessions pass for ours, so the server must also have grown with the pool.
	samples := frame.Between(db.Samples, since, e.pool.Now)
	var unopened int64
	if len(samples) > 0 {
		if seen := frame.Between(frames, samples[0].End, e.pool.Now); len(seen) > 0 {
			unopened = int64(seen[len(seen)-1].Total.Last - seen[0].Total.Last)
		}
	}
	for i := 1; i < len(samples); i++ {
		unopened -= max(0, samples[i].Counts.Sum()-samples[i-1].Counts.Sum())
	}
	return min(s.open-s.busy(), rise-float64(unopened)) < rise/2
}
