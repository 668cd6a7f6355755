package app

import (
	"sync"

	"github.com/poolwatch/poolwatch/internal/model"
)

// reports hands the latest report to any number of readers, and waits for none.
type reports struct {
	mu     sync.Mutex
	latest *model.Report
	newer  chan struct{}
}

func newReports() *reports { return &reports{newer: make(chan struct{})} }

func (r *reports) Latest() (*model.Report, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest, r.newer
}

func (r *reports) publish(report *model.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.newer)
	r.latest, r.newer = report, make(chan struct{})
}
