package ui_test

import (
	"bytes"
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"
)

// BenchmarkChangeToPage times a report's way into the browser's page.
func BenchmarkChangeToPage(b *testing.B) {
	s := newSite(b, shop.Report(upTo(moment)))
	page := openTab(b, s.url("/"))
	page.visit(s.url("/"))
	var slowest time.Duration
	for i := 1; b.Loop(); i++ {
		report := shop.Report(upTo(moment))
		report.Findings[0].Summary = fmt.Sprintf("change %d.", i)
		began := time.Now()
		s.publish(report)
		page.awaitText(".verdict", report.Findings[0].Summary)
		slowest = max(slowest, time.Since(began))
	}
	b.ReportMetric(slowest.Seconds(), "slowest-s")
}

// BenchmarkFiftyViewers compares the processor time that an update takes with
// fifty viewers and with one. It includes the sockets, and their readers.
func BenchmarkFiftyViewers(b *testing.B) {
	var spent [2]time.Duration
	var updates [2]func()
	for i, viewers := range []int{1, 50} {
		report := shop.Report(upTo(moment))
		s := newSite(b, report)
		// Longer than any keep-alive event, and read as it was sent: unpacking is the browser's work.
		const page = 1000
		arrived := make(chan struct{}, viewers)
		for range viewers {
			go readRaw(b, s.url("/live/"), page, arrived)
		}
		await := func() {
			for range viewers {
				<-arrived
			}
		}
		await()
		updates[i] = func() { s.publish(report); await() }
	}
	for b.Loop() {
		for i, update := range updates {
			before := processorTime(b)
			update()
			spent[i] += processorTime(b) - before
		}
	}
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "fifty/one")
}

// readRaw signals each compressed event of more than least bytes.
func readRaw(tb testing.TB, url string, least int, arrived chan<- struct{}) {
	request, _ := http.NewRequestWithContext(tb.Context(), http.MethodGet, url, nil)
	request.Header.Set("Accept-Encoding", "gzip")
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		tb.Error(err)
		return
	}
	defer answer.Body.Close()
	const flushMark = "\x00\x00\xff\xff"
	buffer := make([]byte, 1<<20)
	for size := 0; err == nil; {
		var n int
		n, err = answer.Body.Read(buffer[size:])
		size += n
		if bytes.HasSuffix(buffer[:size], []byte(flushMark)) {
			if size > least {
				arrived <- struct{}{}
			}
			size = 0
		}
	}
}

func processorTime(tb testing.TB) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		tb.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkRender(b *testing.B) {
	s := newSite(b, fleetOf(500))
	for _, path := range []string{"/", "/pools", ordersPage} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				s.get(b, path)
			}
		})
	}
}

// BenchmarkOverviewOfAFleetWideOutage has 5,000 exhausted pools, each with its finding and its alert.
func BenchmarkOverviewOfAFleetWideOutage(b *testing.B) {
	rep := shop.Report(upTo(moment))
	w, finding, alert := rep.Pools[0], rep.Findings[0], rep.Alerts[0]
	for i := 1; i < 5000; i++ {
		w.Service = fmt.Sprintf("service-%04d", i)
		finding.Service, alert.Labels.Service = w.Service, w.Service
		rep.Pools, rep.Findings, rep.Alerts = append(rep.Pools, w), append(rep.Findings, finding), append(rep.Alerts, alert)
	}
	s := newSite(b, rep)
	for b.Loop() {
		s.get(b, "/")
	}
}
