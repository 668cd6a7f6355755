package history

import (
	"bytes"
	"compress/zlib"
	"io"
	"sync"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// kind is how one kind of frame is stored and merged.
type kind[F frame.Framed] struct {
	name string
	// code lists the fields. Any change to it needs a new schemaVersion.
	code  func(*codec, *F)
	merge func(frame.Axis, []F) F
	// peaksAddUp is set if a service's peak is the sum of its instances' at one time.
	peaksAddUp bool
	// load says how busy a frame was, where peaks are looked for.
	load func(F) int64
	// pack and summarize are set for a kind that is too large to keep whole. They
	// make a minute's slot of seconds, and the frame of a minute or an hour.
	pack      func(kind[F], []F) []byte
	summarize func([]F) F
}

var (
	poolKind     = kind[frame.PoolFrame]{name: "pool", code: codePool, merge: frame.MergePoolFrames, peaksAddUp: true, load: demand}
	gateKind     = kind[frame.GateFrame]{name: "gate", code: codeGate, merge: frame.MergeGateFrames, peaksAddUp: true}
	saleKind     = kind[frame.SaleFrame]{name: "sale", code: codeSale, merge: frame.MergeSaleFrames}
	sessionsKind = kind[report.DatabaseSample]{name: "sessions", code: codeSessions, merge: report.MergeDatabaseSamples}
	profileKind  = kind[frame.Profile]{name: "profile", code: codeProfile, merge: frame.MergeProfiles, pack: packProfiles, summarize: rollUpProfiles}
)

// demand adds the callers that arrive in a second to those already there, so
// that it also ranks the frames of a source that gives only one of the two.
func demand(f frame.PoolFrame) int64 {
	return int64(f.Rate(f.Attempts)) + int64(f.Active.Max) + int64(f.Waiters.Max)
}

func codePool(c *codec, f *frame.PoolFrame) {
	c.period(&f.Period)
	number(c, &f.Limit)
	c.gauges(&f.Total, &f.Idle, &f.Active, &f.Opening, &f.Waiters)
	c.durations(&f.Lag, &f.Full, &f.OldestHolder)
	c.counts(&f.Attempts, &f.Acquired, &f.Timeouts, &f.Refused, &f.Released, &f.TimeoutsBehindGate, &f.DialsFailed)
	enumerated(c, f.Opened[:], number)
	enumerated(c, f.Closed[:], number)
	n := c.length(len(f.Errors))
	if c.reading && n > 0 {
		f.Errors = make(frame.ErrorCounts, n)
	}
	for i := range f.Errors {
		c.text((*string)(&f.Errors[i].Code))
		c.counts(&f.Errors[i].Count)
	}
	c.sketches(&f.Wait, &f.QueueWait, &f.DialWait, &f.Waiting, &f.Hold, &f.Dial)
}

func codeGate(c *codec, f *frame.GateFrame) {
	c.period(&f.Period)
	number(c, &f.Permits)
	c.gauges(&f.InUse, &f.Waiters)
	c.counts(&f.Attempts, &f.Admitted, &f.QueueFull, &f.TimedOut, &f.Cancelled)
	c.sketches(&f.Wait, &f.Hold)
}

func codeSale(c *codec, f *frame.SaleFrame) {
	c.period(&f.Period)
	var stages frame.Stage
	enumerated(c, f.Stages[:], func(c *codec, stage *frame.StageFrame) {
		stages++
		c.counts(&stage.Passed, &stage.Dropped, &stage.Failed)
		c.sketches(&stage.Latency)
	})
	enumerated(c, f.Answers[:], number)
	c.sketches(&f.Latency)
	c.counts(&f.Orders, &f.Failures, &f.Retries, &f.QueueFull)
	c.gauges(&f.StockLeft, &f.QueueDepth, &f.DeadLetters)
	c.durations(&f.OldestEntry)
	fraction(c, &f.QueueUse, 10_000)
	// A frame that was stored without the broker's stage has none of its figures.
	if stages > frame.StageBroker {
		c.counts(&f.Broker.Failures, &f.Broker.Results)
		c.gauges(&f.Broker.Backlog, &f.Broker.ResultsWaiting)
		c.durations(&f.Broker.Oldest, &f.Broker.OldestResult)
	}
}

func codeSessions(c *codec, s *report.DatabaseSample) {
	c.period(&s.Period)
	c.durations(&s.Took)
	enumerated(c, s.Counts[:], number)
}

func (k kind[F]) encode(frames ...F) []byte {
	var c codec
	for i := range frames {
		k.code(&c, &frames[i])
	}
	return c.data
}

// decode appends the frames in data to frames.
func (k kind[F]) decode(frames []F, data []byte) ([]F, error) {
	c := codec{data: data, reading: true}
	for len(c.data) > 0 {
		frames = append(frames, *new(F))
		k.code(&c, &frames[len(frames)-1])
	}
	if c.failed {
		return nil, errUnreadable
	}
	return frames, nil
}

// An incident's parts are written when the dashboard is busiest, so they are compressed quickly and not well.
var compressors, quickCompressors = compressorsAt(zlib.DefaultCompression), compressorsAt(zlib.BestSpeed)

func compressorsAt(level int) *sync.Pool {
	return &sync.Pool{New: func() any {
		w, _ := zlib.NewWriterLevel(nil, level) // The level is valid.
		return w
	}}
}

func compress(plain []byte) []byte { return compressWith(compressors, plain) }

func compressWith(compressors *sync.Pool, plain []byte) []byte {
	var packed bytes.Buffer
	w := compressors.Get().(*zlib.Writer)
	defer compressors.Put(w)
	w.Reset(&packed)
	_, _ = w.Write(plain) // A buffer takes everything.
	_ = w.Close()
	return packed.Bytes()
}

func decompress(db *transaction, packed []byte) (plain []byte) {
	r, err := zlib.NewReader(bytes.NewReader(packed))
	if err == nil {
		plain, err = io.ReadAll(r)
	}
	db.note(unreadable(err))
	return plain
}
