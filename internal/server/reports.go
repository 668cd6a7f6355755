package server

import (
	"sync"

	"github.com/poolwatch/poolwatch/internal/report"
)

// reports hands the latest report to any number of readers, and waits for none.
type reports struct {
	mu     sync.Mutex
	latest *report.Report
	newer  chan struct{}
}

func newReports() *reports { return &reports{newer: make(chan struct{})} }

func (r *reports) Latest() (*report.Report, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest, r.newer
}

func (r *reports) publish(rep *report.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.newer)
	r.latest, r.newer = rep, make(chan struct{})
}
