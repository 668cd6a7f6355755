package server

import (
	"log/slog"
	"sync"

	"github.com/poolwatch/poolwatch/internal/report"
)

// notice is one kind of the dashboard's own trouble with its sources and settings.
type notice int

const (
	reloadNotice notice = iota
	discoveryNotice
	backfillNotice
	alertsNotice
	pagingNotice
	historyNotice
	noticeKinds
)

// notices are for the top of every page.
type notices struct {
	mu    sync.Mutex
	texts [noticeKinds]string
}

// set replaces a notice, and reports whether that changed it. An empty text takes it down.
func (n *notices) set(kind notice, text string) (changed bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	changed, n.texts[kind] = n.texts[kind] != text, text
	return changed
}

func (n *notices) list() (texts []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, text := range n.texts {
		if text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// outages has the sources that had a problem at the last evaluation, by name.
type outages map[string]bool

// log says when a source begins to fail, and when it is read again.
func (o *outages) log(log *slog.Logger, snapshot report.Snapshot) {
	failing := outages{}
	note := func(name, problem string) {
		switch was := (*o)[name]; {
		case problem != "" && !was:
			log.Warn("cannot read a source", "source", name, "problem", problem)
		case problem == "" && was:
			log.Info("a source is read again", "source", name)
		}
		if problem != "" {
			failing[name] = true
		}
	}
	for _, target := range snapshot.Targets {
		note(target.Name, target.Problem)
	}
	for _, database := range snapshot.Databases {
		note(database.Name(), database.Problem)
	}
	*o = failing
}
