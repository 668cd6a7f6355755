package fleet

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Coarsener merges into whole seconds the frames and profiles that a probe has not, before the fleet takes them.
// It holds a second back until all of it has come, so that instances still line up. The zero value is ready.
type Coarsener struct {
	frames   heldBack[frame.PoolFrame]
	profiles heldBack[frame.Profile]
	gates    heldBack[frame.GateFrame]
	sales    heldBack[frame.SaleFrame]
}

// heldBack has the start of a second, by the name of its pool or gate.
type heldBack[F frame.Framed] map[string][]F

// Coarsen replaces the feed's news with the seconds that it completes.
func (c *Coarsener) Coarsen(feed *frame.Feed) {
	c.Release(feed)
	for i := range feed.Pools {
		pool := &feed.Pools[i]
		pool.Frames = c.frames.seconds(pool.Name, pool.Frames, frame.MergePoolFrames)
		pool.Profiles = c.profiles.seconds(pool.Name, pool.Profiles, frame.MergeProfiles)
	}
	for i := range feed.Gates {
		gate := &feed.Gates[i]
		gate.Frames = c.gates.seconds(gate.Name, gate.Frames, frame.MergeGateFrames)
	}
	if sale := feed.Sale; sale != nil {
		sale.Frames = c.sales.seconds("", sale.Frames, frame.MergeSaleFrames)
	}
}

// Release puts what was held back before the feed's news.
func (c *Coarsener) Release(feed *frame.Feed) {
	for i := range feed.Pools {
		pool := &feed.Pools[i]
		pool.Frames, pool.Profiles = c.frames.before(pool.Name, pool.Frames), c.profiles.before(pool.Name, pool.Profiles)
	}
	for i := range feed.Gates {
		gate := &feed.Gates[i]
		gate.Frames = c.gates.before(gate.Name, gate.Frames)
	}
	if sale := feed.Sale; sale != nil {
		sale.Frames = c.sales.before("", sale.Frames)
	}
	*c = Coarsener{}
}

func (h heldBack[F]) before(name string, news []F) []F {
	if len(h[name]) == 0 {
		return news
	}
	return slices.Concat(h[name], news)
}

func (h *heldBack[F]) seconds(name string, frames []F, merge func(frame.Axis, []F) F) []F {
	if len(frames) == 0 {
		return nil
	}
	whole := frame.Between(frames, time.Time{}, frames[len(frames)-1].When().End.Truncate(frame.CoarseFrame))
	// A feed whose clock stands still must not fill the memory.
	rest := frames[max(len(whole), len(frames)-int(frame.CoarseFrame/frame.FrameLength)):]
	if len(rest) > 0 {
		if *h == nil {
			*h = heldBack[F]{}
		}
		(*h)[name] = slices.Clone(rest)
	}
	return frame.Coarsened(whole, merge)
}
