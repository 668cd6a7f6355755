package fleet_test

import (
	"math"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestAWindowKeepsItsRevisionUntilItHasNewsOrGoesStale(t *testing.T) {
	f, p := following("a"), process{target: "a", instance: "1", started: epoch}
	p.report(f, tick(1))
	first := f.Snapshot(tick(1)).Pools[0]
	if same := f.Snapshot(tick(2)).Pools[0]; !same.Unchanged(first.Revision) || !same.Now.Equal(tick(2)) {
		t.Errorf("without news, revision %d became %d, at %s", first.Revision, same.Revision, same.Now)
	}
	p.report(f, tick(3))
	second := f.Snapshot(tick(3)).Pools[0]
	if second.Unchanged(first.Revision) || len(second.Instances[0].Frames) != 2 {
		t.Errorf("with news, it has revision %d and %d frames", second.Revision, len(second.Instances[0].Frames))
	}
	if silent := f.Snapshot(tick(30)).Pools[0]; silent.Unchanged(second.Revision) || !silent.Instances[0].Stale || second.Instances[0].Stale {
		t.Errorf("after a silence, it has revision %d and is %s", silent.Revision, silent.State())
	}
}

func TestAWindowIsFaultlessOnlyWhileNoFrameOfItHasAFault(t *testing.T) {
	f, p := following("a"), process{target: "a", instance: "1", started: epoch}
	const faulty, kept = 10, 480
	for n := 1; n < 600; n++ {
		p.frame = frame.PoolFrame{}
		if n == faulty {
			p.frame.DialsFailed = 1
		}
		p.report(f, tick(n))
		if got, want := f.Snapshot(tick(n)).Pools[0].Faultless(), n < faulty || n >= faulty+kept; got != want {
			t.Fatalf("after frame %d, faultless is %v", n, got)
		}
	}
	if at := f.Faulted(); at.Before(tick(faulty)) || at.After(tick(faulty+4)) {
		t.Errorf("the fleet last had a fault at %s", at)
	}
}

func TestCoarsenedFramesAreWholeSecondsAndThinnedProfilesLoseNothing(t *testing.T) {
	f := following("a")
	var seconds fleet.Coarsener
	// Readings of three frames end anywhere in a second.
	const frames = 3 * 100
	for n := 3; n <= frames; n += 3 {
		pool := frame.PoolFeed{PoolStatus: frame.PoolStatus{Name: "orders", Facts: frame.AllFacts}}
		for i := n - 2; i <= n; i++ {
			period := frame.Period{End: tick(i), Span: frame.FrameLength}
			pool.Frames = append(pool.Frames, frame.PoolFrame{Period: period, Attempts: 1, Active: frame.Steady(int32(i))})
			pool.Profiles = append(pool.Profiles, frame.Profile{
				Period: period, Rows: []frame.ProfileRow{{RowKey: frame.RowKey{Path: frame.ID(i % 40)}, Connections: 2}}, Paths: []frame.PathUse{{Attempts: 1}},
			})
		}
		feed := frame.Feed{Service: "shop", Instance: "1", Pools: []frame.PoolFeed{pool}}
		seconds.Coarsen(&feed)
		f.Ingest("a", report.Reading{Kind: report.TargetFeed, Interval: frame.CoarseFrame, Feeds: []frame.Feed{feed}}, tick(n))
	}
	in := f.Snapshot(tick(frames)).Pools[0].Instances[0]
	for i, fr := range in.Frames {
		if last := 4 * (i + 1); !fr.End.Equal(tick(last)) || fr.Span != time.Second || fr.Attempts != 4 || int(fr.Active.Max) != last {
			t.Fatalf("second %d is %+v", i, fr)
		}
	}
	sum := frame.MergeProfiles(frame.OverTime, in.Profiles)
	if len(in.Frames) != frames/4 || sum.Span != frames*frame.FrameLength || sum.Paths[0].Attempts != frames || math.Abs(sum.Connections()-2) > 0.001 {
		t.Errorf("%d frames, and profiles that add up to %+v", len(in.Frames), sum)
	}
	// Of 75 s, the first 60 are old enough.
	if got := len(in.Profiles); got != 6+15 {
		t.Errorf("%d profiles, want 6 of ten seconds and 15 of one", got)
	}
}
