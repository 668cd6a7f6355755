package poolwatch

import (
	"strconv"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// pageTicks bounds one answer to half a minute of frames.
const pageTicks = 120

// feed returns the news after cursor.
func (w *Watcher) feed(cursor string) model.Feed {
	m, latest := w.current()
	from := w.resumeAt(cursor, latest)
	to := min(latest, from+pageTicks)
	feed := model.Feed{
		Version: model.FeedVersion, Service: w.opts.Service, Instance: w.opts.Instance,
		Started: w.started, Cursor: w.run + "-" + strconv.FormatUint(to, 10), More: to < latest,
		TakesControls: w.opts.ControlToken != "", Controls: w.controls.acks(),
	}
	for _, pool := range m.pools {
		frames, events := pool.journal.read(from, to)
		feed.Pools = append(feed.Pools, model.PoolFeed{
			PoolStatus: pool.probe.Status(), Totals: pool.tally.Totals(), Frames: frames, Events: events,
		})
	}
	for _, gate := range m.gates {
		frames, events := gate.journal.read(from, to)
		feed.Gates = append(feed.Gates, model.GateFeed{GateStatus: gate.gate.status(), Frames: frames, Events: events})
	}
	if m.sale != nil {
		frames, events := m.sale.journal.read(from, to)
		feed.Sale = &model.SaleFeed{SaleStatus: m.sale.probe.Status(), Frames: frames, Events: events}
	}
	feed.Now = time.Now()
	return feed
}

// resumeAt returns the last cut that the cursor's owner has seen, or the one
// before the oldest that is kept.
func (w *Watcher) resumeAt(cursor string, latest uint64) uint64 {
	oldest := latest - min(latest, uint64(keptFrames))
	digits, ours := strings.CutPrefix(cursor, w.run+"-")
	seen, err := strconv.ParseUint(digits, 10, 64)
	if !ours || err != nil || seen > latest {
		return oldest
	}
	return max(seen, oldest)
}
