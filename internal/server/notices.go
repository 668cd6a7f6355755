package server

import "sync"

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
