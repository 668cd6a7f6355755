package poolwatch

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// pageTicks bounds one answer to half a minute of frames.
	pageTicks = 120
	// listAnswers is how often a reader gets the list of connections while none opens
	// or closes. It is most of an answer, and only its counts of uses change.
	listAnswers = 8
	// nameAnswers is how often a reader gets the same path or statement again, in case it has lost it.
	nameAnswers = 24
)

// ticks numbers two of a Watcher's cuts: the last, and the last that completed a second.
type ticks struct{ last, second uint64 }

// feed returns the news after cursor. A coarse one has whole seconds, which spares the dashboard of a large fleet half its work.
func (w *Watcher) feed(cursor string, coarse bool) frame.Feed {
	m, cuts := w.current()
	from, resumed := w.resumeAt(cursor, cuts.last)
	latest, ticksAnAnswer := cuts.last, uint64(1)
	if coarse {
		latest, ticksAnAnswer = max(from, cuts.second), uint64(frame.CoarseFrame/frame.FrameLength)
	}
	listTicks, nameTicks := listAnswers*ticksAnAnswer, nameAnswers*ticksAnAnswer
	to := min(latest, from+pageTicks)
	feed := frame.Feed{
		Version: frame.FeedVersion, Service: w.opts.Service, Instance: w.opts.Instance, Build: w.opts.Version,
		Started: w.started, Cursor: w.run + "-" + strconv.FormatUint(to, 10), More: to < latest,
		TakesControls: w.opts.ControlToken != "", Controls: w.controls.acks(),
	}
	hasList := resumed && from/listTicks == latest/listTicks
	namedSince := from
	if resumed {
		namedSince -= from % nameTicks
	}
	for _, pool := range m.pools {
		frames, events := pool.journal.read(from, to)
		news := frame.PoolFeed{PoolStatus: pool.probe.Status(), Totals: pool.tally.Totals(), Frames: frames, Events: events}
		if hasList && len(news.Conns) > 0 && !slices.ContainsFunc(frames, churned) {
			news.Conns, news.SameConns = nil, true
		}
		if probe, ok := pool.probe.(frame.ProfilingProbe); ok {
			news.Profiles = pool.profiles.read(from, to)
			news.Names = probe.Names().UsedBy(news.Profiles, pool.profiles.read(namedSince, from))
		}
		feed.Pools = append(feed.Pools, news)
	}
	for _, gate := range m.gates {
		frames, events := gate.journal.read(from, to)
		feed.Gates = append(feed.Gates, frame.GateFeed{GateStatus: gate.probe.Status(), Frames: frames, Events: events})
	}
	for _, sale := range m.sales {
		frames, events := sale.journal.read(from, to)
		feed.Sale = &frame.SaleFeed{SaleStatus: sale.probe.Status(), Frames: frames, Events: events}
	}
	if coarse {
		coarsen(&feed)
	}
	feed.Now = time.Now()
	return feed
}

func coarsen(feed *frame.Feed) {
	for i := range feed.Pools {
		pool := &feed.Pools[i]
		pool.Frames, pool.Profiles = frame.Coarsened(pool.Frames, frame.MergePoolFrames), frame.Coarsened(pool.Profiles, frame.MergeProfiles)
	}
	for i := range feed.Gates {
		feed.Gates[i].Frames = frame.Coarsened(feed.Gates[i].Frames, frame.MergeGateFrames)
	}
	if feed.Sale != nil {
		feed.Sale.Frames = frame.Coarsened(feed.Sale.Frames, frame.MergeSaleFrames)
	}
}

func churned(f frame.PoolFrame) bool { return f.Opened.Sum()+f.Closed.Sum() > 0 }

// resumeAt returns the last cut that the cursor's owner has seen, or the one
// before the oldest that is kept. resumed is false for a new reader.
func (w *Watcher) resumeAt(cursor string, latest uint64) (from uint64, resumed bool) {
	oldest := latest - min(latest, uint64(keptFrames))
	digits, ours := strings.CutPrefix(cursor, w.run+"-")
	seen, err := strconv.ParseUint(digits, 10, 64)
	if !ours || err != nil || seen > latest {
		return oldest, false
	}
	return max(seen, oldest), true
}
