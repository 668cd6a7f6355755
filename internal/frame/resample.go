package frame

import (
	"iter"
	"maps"
	"slices"
	"time"
)

// Resample merges the frames of several instances into one series with a frame
// for each step that has data. A missing step is a gap.
func Resample[F Framed](instances [][]F, step time.Duration, merge func(Axis, []F) F) []F {
	if len(instances) == 1 {
		return inSteps(instances[0], step, merge)
	}
	return together(instances, instances, step, merge)
}

// AddUp is Resample for the frames that end after from and not after to. The instances are added up at their
// own resolution first, so a peak is the most that they had at one time, and is the same at every step.
func AddUp[F Framed](instances [][]F, from, to time.Time, resolution, step time.Duration, merge func(Axis, []F) F) []F {
	if len(instances) == 1 {
		return inSteps(Between(instances[0], from, to), step, merge)
	}
	within, reaching := make([][]F, len(instances)), make([][]F, len(instances))
	for i, frames := range instances {
		frames = After(frames, from)
		n := len(frames) - len(After(frames, to))
		within[i], reaching[i] = frames[:n], frames[:min(n+1, len(frames))]
	}
	if resolution >= step || step%resolution != 0 {
		return together(within, reaching, step, merge)
	}
	return inSteps(together(within, reaching, resolution, merge), step, merge)
}

// Coarsened merges one instance's frames into those of CoarseFrame.
func Coarsened[F Framed](frames []F, merge func(Axis, []F) F) []F {
	return inSteps(frames, CoarseFrame, merge)
}

func inSteps[F Framed](frames []F, step time.Duration, merge func(Axis, []F) F) []F {
	var steps int
	for range bySlot(frames, step) {
		steps++
	}
	series := make([]F, 0, steps)
	for run := range bySlot(frames, step) {
		series = append(series, merge(OverTime, run))
	}
	return series
}

// together adds the instances up in each step. reaching has the same frames, and may have each instance's next one too.
func together[F Framed](instances, reaching [][]F, step time.Duration, merge func(Axis, []F) F) []F {
	runs := map[int64][][]F{}
	for _, instance := range instances {
		for run := range bySlot(instance, step) {
			slot := periodOf(&run[0]).Slot(step)
			runs[slot] = append(runs[slot], run)
		}
	}
	slots := slices.Sorted(maps.Keys(runs))
	for _, instance := range reaching {
		fillIn(runs, slots, instance, step)
	}
	series, each := make([]F, 0, len(slots)), make([]F, 0, len(instances))
	for _, slot := range slots {
		each = each[:0]
		for _, run := range runs[slot] {
			each = append(each, merge(OverTime, run))
		}
		series = append(series, merge(AcrossInstances, each))
	}
	return series
}

// levelled is a kind of frame with levels, such as its gauges, that add up across instances.
type levelled[F any] interface {
	// levels returns a frame of p that has those, and counts nothing.
	levels(p Period) F
}

// fillIn gives the levels of an instance's late frames to the steps that they reach back over.
// Without them the sum would dip, as if the instance had been gone. Its counts stay in the step in which the frame ends.
func fillIn[F Framed](runs map[int64][][]F, slots []int64, instance []F, step time.Duration) {
	if _, adds := any((*F)(nil)).(levelled[F]); !adds {
		return
	}
	var free int64
	for i := range instance {
		p := periodOf(&instance[i])
		first, own := max(free, Period{End: p.Start().Add(step / 2)}.Slot(step)), p.Slot(step)
		free = own + 1
		if first >= own {
			continue
		}
		at, _ := slices.BinarySearch(slots, first)
		for ; at < len(slots) && slots[at] < own; at++ {
			others := runs[slots[at]]
			during := periodOf(&others[0][len(others[0])-1])
			during.Span = min(during.Span, step)
			runs[slots[at]] = append(others, []F{any(&instance[i]).(levelled[F]).levels(during)})
		}
	}
}

// bySlot yields the frames, which are oldest first, of each step in turn.
func bySlot[F Framed](frames []F, step time.Duration) iter.Seq[[]F] {
	return func(yield func([]F) bool) {
		for rest := frames; len(rest) > 0; {
			slot, n := periodOf(&rest[0]).Slot(step), 1
			for n < len(rest) && periodOf(&rest[n]).Slot(step) == slot {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
