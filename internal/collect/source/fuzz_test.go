package source

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

func FuzzSuccessivePagesGiveSaneFrames(f *testing.F) {
	for _, example := range examples {
		f.Add(example.page, example.page)
	}
	f.Add(
		idleHikari("_acquire_seconds_count 1", "_acquire_seconds_sum 1", `_acquire_seconds_bucket,le="0.1" 1`, "_usage_seconds_sum 1"),
		idleHikari("_acquire_seconds_count 9", "_acquire_seconds_sum 4e18", `_acquire_seconds_bucket,le="0.1" 2`, `_acquire_seconds_bucket,le="+Inf" 9`))
	f.Fuzz(func(t *testing.T, first, second string) {
		var p process
		for i, text := range []string{first, second} {
			samples, err := parsePage([]byte(text))
			if err != nil {
				continue
			}
			feed := p.advance(epoch.Add(time.Duration(i)*time.Second), samples)
			if _, err := json.Marshal(feed); err != nil {
				t.Error(err)
			}
			for _, pool := range feed.Pools {
				if f := pool.Frames[0]; min(f.Attempts, f.Timeouts, f.Opened.Sum(), f.Closed.Sum(), int64(f.Wait.Sum), int64(f.Active.Min), int64(f.Full)) < 0 {
					t.Errorf("a figure is negative: %+v", f)
				}
			}
		}
	})
}

func FuzzAnyFeedCanBeJudged(f *testing.F) {
	var stalled frame.PoolFeed
	stalled.Name, stalled.Facts = "orders", frame.AllFacts
	for i := range 3 {
		stalled.Frames = append(stalled.Frames, frame.PoolFrame{
			Period: frame.Period{End: epoch.Add(time.Duration(i-2) * time.Second), Span: time.Second}, Limit: 2, Full: time.Second, Timeouts: 5,
		})
	}
	seed, err := json.Marshal(frame.Feed{Version: frame.FeedVersion, Service: "shop", Now: epoch, Pools: []frame.PoolFeed{stalled}})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Fuzz(func(_ *testing.T, body []byte) {
		feed, err := decodeFeed(body)
		if err != nil {
			return
		}
		pools := fleet.New()
		pools.AddTarget("a", time.Second, epoch)
		pools.Ingest("a", report.Reading{Kind: report.TargetFeed, Feeds: []frame.Feed{feed}}, epoch)
		new(diagnose.Tracker).Update(pools.Snapshot(epoch))
	})
}
