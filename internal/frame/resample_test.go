package frame_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// heldUp returns 4 s of an instance with 20 connections and 400 callers a second, some of whose frames were cut late.
func heldUp(t *rapid.T) (frames []frame.PoolFrame) {
	for at := 0; at < 16; {
		n := min(16-at, rapid.SampledFrom([]int{1, 1, 1, 2, 7}).Draw(t, "steps"))
		at += n
		period := frame.Period{End: noon.Add(time.Duration(at) * frame.FrameLength), Span: time.Duration(n) * frame.FrameLength}
		frames = append(frames, frame.PoolFrame{Period: period, Limit: 20, Total: frame.Steady(20), Attempts: int64(100 * n)})
	}
	return frames
}

func TestALateFrameLeavesNoDipInAServicesLevelsAndCountsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		instances := [][]frame.PoolFrame{heldUp(t), heldUp(t), heldUp(t)}
		step := rapid.SampledFrom([]time.Duration{frame.FrameLength, time.Second, 2 * time.Second}).Draw(t, "step")
		to := noon.Add(time.Duration(rapid.IntRange(1, 16).Draw(t, "to")) * frame.FrameLength)
		for _, f := range frame.AddUp(instances, noon, to, frame.FrameLength, step, frame.MergePoolFrames) {
			if f.Limit != 60 || f.Total.Min != 60 || f.Total.Max != 60 {
				t.Fatalf("at %s the maximum is %d, with %+v open", f.End, f.Limit, f.Total)
			}
		}
		whole := frame.MergePoolFrames(frame.OverTime, frame.AddUp(instances, noon, noon.Add(time.Minute), frame.FrameLength, step, frame.MergePoolFrames))
		if whole.Attempts != 4800 || whole.Span != 4*time.Second {
			t.Fatalf("%d callers came in %s", whole.Attempts, whole.Span)
		}
	})
}

func TestALateFrameLeavesNoDipInPermitsOrInTheProfile(t *testing.T) {
	first, second := frame.Period{End: noon.Add(frame.FrameLength), Span: frame.FrameLength}, frame.Period{End: noon.Add(2 * frame.FrameLength), Span: frame.FrameLength}
	late := frame.Period{End: second.End, Span: 2 * frame.FrameLength}
	gates := [][]frame.GateFrame{{{Period: first, Permits: 8}, {Period: second, Permits: 8}}, {{Period: late, Permits: 8}}}
	if got := frame.Resample(gates, frame.FrameLength, frame.MergeGateFrames); got[0].Permits != 16 || got[1].Permits != 16 {
		t.Errorf("the gates add up to %+v", got)
	}
	rows := []frame.ProfileRow{{Connections: 5}}
	profiles := frame.Resample([][]frame.Profile{{{Period: first, Rows: rows}, {Period: second, Rows: rows}}, {{Period: late, Rows: rows}}}, frame.FrameLength, frame.MergeProfiles)
	for _, p := range append(profiles, frame.MergeProfiles(frame.OverTime, profiles)) {
		if got := p.Connections(); got < 9.99 || got > 10.01 {
			t.Errorf("in %s up to %s, %g connections are held", p.Span, p.End, got)
		}
	}
}

func TestAnInstanceCountsOnlyInTheStepsThatItRan(t *testing.T) {
	var stays []frame.PoolFrame
	for i := range 4 {
		stays = append(stays, frame.PoolFrame{Period: frame.Period{End: noon.Add(time.Duration(i+1) * frame.FrameLength), Span: frame.FrameLength}, Limit: 20})
	}
	var limits []int32
	for _, f := range frame.Resample([][]frame.PoolFrame{stays, stays[:1], stays[3:]}, frame.FrameLength, frame.MergePoolFrames) {
		limits = append(limits, f.Limit)
	}
	if !slices.Equal(limits, []int32{40, 20, 20, 40}) {
		t.Errorf("got %v", limits)
	}
}
