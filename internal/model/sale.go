package model

import "time"

// Stage is a step on a request's way to an order.
type Stage uint8

// The stages, in the order in which a request meets them. Sync mode skips
// StageReserve and StageQueue.
const (
	StageRateLimit Stage = iota
	StageEligibility
	StageSoldOut
	StageReserve
	StageQueue
	StageGate
	StageCommit
)

var stageNames = [...]string{"rate_limit", "eligibility", "sold_out", "reserve", "queue", "gate", "commit"}

func (s Stage) String() string { return nameAt(stageNames[:], int(s)) }

// Answer is what a buyer is told.
type Answer uint8

// The answers.
const (
	AnswerCompleted Answer = iota
	AnswerQueuing
	AnswerSoldOut
	AnswerNotStarted
	AnswerEnded
	AnswerFailed
	AnswerBusy
	AnswerInvalid
	AnswerNotEligible
	AnswerUnknownProduct
	AnswerUnavailable
	AnswerNone
)

var answerNames = [...]string{
	"COMPLETED", "QUEUING", "SOLD_OUT", "NOT_STARTED", "ENDED", "FAILED", "BUSY",
	"INVALID", "NOT_ELIGIBLE", "UNKNOWN_PRODUCT", "UNAVAILABLE", "NONE",
}

// String returns the status as the sale's API spells it.
func (a Answer) String() string { return nameAt(answerNames[:], int(a)) }

// AnswerCounts counts answers to submissions, indexed by Answer.
type AnswerCounts [len(answerNames)]int64

// Sum counts the answers of every kind.
func (c AnswerCounts) Sum() int64 { return sumCounts(c[:]) }

// StageFrame counts the requests that left one stage: onwards, turned away by
// design, or with an error.
type StageFrame struct {
	Passed  int64  `json:"passed,omitempty"`
	Dropped int64  `json:"dropped,omitempty"`
	Failed  int64  `json:"failed,omitempty"`
	Latency Sketch `json:"latency,omitzero"`
}

// StageFrames holds a StageFrame for each Stage.
type StageFrames [len(stageNames)]StageFrame

// SaleFrame is what happened in one instance's sale during one period, over all
// its products. StageQueue's latency is the delay from queue to order.
type SaleFrame struct {
	Period
	Stages  StageFrames  `json:"stages,omitzero"`
	Answers AnswerCounts `json:"answers,omitzero"`
	// Latency is the time from request to answer.
	Latency Sketch `json:"latency,omitzero"`

	// Orders were committed; Failures are orders that could not be written.
	Orders   int64 `json:"orders,omitempty"`
	Failures int64 `json:"failures,omitempty"`
	Retries  int64 `json:"retries,omitempty"`
	// QueueFull counts buyers turned away by a full queue.
	QueueFull int64 `json:"queueFull,omitempty"`

	// The rest is the state of the sale itself, the same from every instance.
	StockLeft   Gauge         `json:"stockLeft,omitzero"`
	QueueDepth  Gauge         `json:"queueDepth,omitzero"`
	DeadLetters Gauge         `json:"deadLetters,omitzero"`
	OldestEntry time.Duration `json:"oldestEntry,omitempty"`
	// QueueUse is the fullest product's depth as a share of its capacity.
	QueueUse float64 `json:"queueUse,omitempty"`
}

// MergeSaleFrames returns one frame that stands for all of frames.
func MergeSaleFrames(axis Axis, frames []SaleFrame) SaleFrame {
	if len(frames) == 1 {
		return frames[0]
	}
	var sum SaleFrame
	for i := range frames {
		sum.add(axis, &frames[i])
	}
	for stage := range sum.Stages {
		sum.Stages[stage].Latency = mergeSketch(frames, func(f *SaleFrame) Sketch { return f.Stages[stage].Latency })
	}
	sum.Latency = mergeSketch(frames, func(f *SaleFrame) Sketch { return f.Latency })
	return sum
}

func (f *SaleFrame) add(axis Axis, next *SaleFrame) {
	m := f.join(axis, next.Period)
	for i, stage := range next.Stages {
		f.Stages[i].Passed += stage.Passed
		f.Stages[i].Dropped += stage.Dropped
		f.Stages[i].Failed += stage.Failed
	}
	addCounts(f.Answers[:], next.Answers[:])
	f.Orders += next.Orders
	f.Failures += next.Failures
	f.Retries += next.Retries
	f.QueueFull += next.QueueFull
	m.shared(&f.StockLeft, next.StockLeft)
	m.shared(&f.QueueDepth, next.QueueDepth)
	m.shared(&f.DeadLetters, next.DeadLetters)
	f.OldestEntry = max(f.OldestEntry, next.OldestEntry)
	f.QueueUse = max(f.QueueUse, next.QueueUse)
}

// SaleMode is how a sale takes orders.
type SaleMode string

// The modes.
const (
	ModeSync  SaleMode = "sync"
	ModeQueue SaleMode = "queue"
)

// Books is where one product's units are. They balance when Stock is the sum
// of the other four.
type Books struct {
	Product     string `json:"product"`
	Stock       int64  `json:"stock"`
	OnSale      int64  `json:"onSale"`
	Queued      int64  `json:"queued"`
	DeadLetters int64  `json:"deadLetters"`
	Ordered     int64  `json:"ordered"`
	// Audited is zero before the first audit. Disagreements counts the latest
	// audits in a row that did not balance.
	Audited       time.Time `json:"audited,omitzero"`
	Disagreements int       `json:"disagreements,omitempty"`
}

// MaxBooks bounds the products that a SaleStatus lists, unbalanced ones first.
const MaxBooks = 20

// SaleStatus is a sale as it stands now.
type SaleStatus struct {
	Mode SaleMode `json:"mode"`
	// Pool names the pool that orders are written through, if it is known.
	Pool string `json:"pool,omitempty"`
	// QueueCapacity is each product's; 0 in sync mode.
	QueueCapacity int     `json:"queueCapacity,omitempty"`
	Books         []Books `json:"books,omitempty"`
}

// SaleProbe is how a sale joins a Watcher.
type SaleProbe interface {
	// Cut ends the current frame, as covering p, and returns it with its events.
	Cut(p Period) (SaleFrame, []Event)
	// Status describes the sale now.
	Status() SaleStatus
}
