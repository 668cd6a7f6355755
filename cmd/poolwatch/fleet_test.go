package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
	"github.com/poolwatch/poolwatch/poolwatch"
)

// busyPool stands in for a pool with 2,000 callers a second: 500 real ones would need a cluster.
type busyPool struct {
	frames []frame.PoolFrame
	status frame.PoolStatus
	cuts   int
}

func (p *busyPool) Status() frame.PoolStatus { return p.status }

func (p *busyPool) Cut(period frame.Period) (frame.PoolFrame, []frame.Event) {
	p.cuts++
	f := p.frames[p.cuts%len(p.frames)]
	f.Period = period
	return f, nil
}

// serveFleet runs services of ten instances, each a target with one pool, and returns a settings file that lists them.
func serveFleet(b *testing.B, pools int) string {
	past := reporttest.Shop{PoolKey: frame.PoolKey{Pool: "orders"}}.Window(report.Range{From: time.Now().Add(-time.Minute), To: time.Now()}).Instances[0]
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	b.Cleanup(server.Close)
	var settings strings.Builder
	settings.WriteString("targets:\n")
	for i := range pools {
		w := poolwatch.New(poolwatch.Options{Service: fmt.Sprint("service-", i/10), Instance: fmt.Sprint("pod-", i)})
		b.Cleanup(w.Close)
		if err := w.AddPool(&busyPool{frames: past.Frames, status: past.PoolStatus, cuts: i}); err != nil {
			b.Fatal(err)
		}
		prefix := fmt.Sprint("/", i)
		mux.Handle(prefix+"/", http.StripPrefix(prefix, w.Handler()))
		fmt.Fprintf(&settings, "  - %s%s/poolwatch/feed\n", server.URL, prefix)
	}
	file := filepath.Join(b.TempDir(), "poolwatch.yml")
	if err := os.WriteFile(file, []byte(settings.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	return file
}

// BenchmarkFleet runs two dashboards side by side, on 50 pools and on 500, and
// measures their last minute of seven; with -short, of three. Less than a minute
// would catch or miss the packing of history by chance.
func BenchmarkFleet(b *testing.B) {
	settle, measure := 6*time.Minute, time.Minute
	if testing.Short() {
		settle /= 3
	}
	small := startDashboard(b, "serve", "--data", b.TempDir(), "--config", serveFleet(b, 50))
	large := startDashboard(b, "serve", "--data", b.TempDir(), "--config", serveFleet(b, 500))
	time.Sleep(settle)
	smallBefore, largeBefore := small.usage(), large.usage()
	var overviews []time.Duration
	for range 20 {
		time.Sleep(measure / 20)
		small.get("/")
		began := time.Now()
		if _, page := large.get("/"); !strings.Contains(page, "<title>OK") {
			b.Error("the large dashboard does not have all its pools fresh and well")
		}
		overviews = append(overviews, time.Since(began))
	}
	cores := func(before, after usage) float64 { return (after.cpu - before.cpu) / after.at.Sub(before.at).Seconds() }
	smallAfter, largeAfter := small.usage(), large.usage()
	slices.Sort(overviews)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cores(largeBefore, largeAfter), "cores")
	b.ReportMetric(max(largeBefore.mib, largeAfter.mib), "MiB")
	b.ReportMetric(overviews[len(overviews)/2].Seconds()*1000, "overview-ms")
	b.ReportMetric(cores(largeBefore, largeAfter)/cores(smallBefore, smallAfter), "x-cpu-of-50")
	b.ReportMetric(largeAfter.mib/smallAfter.mib, "x-memory-of-50")
}
