package frame

import (
	"cmp"
	"slices"
	"time"
)

// The sale's gate, and the route on which it writes a buyer's order in sync mode.
const (
	SaleGate        = "seckill"
	SaleSubmitRoute = "seckill submit"
)

// Stage is a step on a request's way to an order.
type Stage uint8

// The stages. Feeds and history keep them by number, so a new one comes last.
// Sync mode skips StageReserve and StageQueue, and a sale without a broker StageBroker.
const (
	StageRateLimit Stage = iota
	StageEligibility
	StageSoldOut
	StageReserve
	StageQueue
	StageGate
	StageCommit
	StageBroker
)

// Funnel lists the stages in the order in which a request meets them.
var Funnel = []Stage{StageRateLimit, StageEligibility, StageSoldOut, StageReserve, StageBroker, StageQueue, StageGate, StageCommit}

var stageNames = [...]string{"rate_limit", "eligibility", "sold_out", "reserve", "queue", "gate", "commit", "broker"}

func (s Stage) String() string { return NameAt(stageNames[:], int(s)) }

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
func (a Answer) String() string { return NameAt(answerNames[:], int(a)) }

// AnswerCounts counts answers to submissions, indexed by Answer.
type AnswerCounts [len(answerNames)]int64

// Sum counts the answers of every kind.
func (c AnswerCounts) Sum() int64 { return SumCounts(c[:]) }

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
// its products. StageQueue's latency is the delay from queue to order, and
// StageBroker's the time that the broker took to confirm a reservation.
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

	Broker BrokerFrame `json:"broker,omitzero"`
}

// BrokerFrame is the broker's part of a SaleFrame.
type BrokerFrame struct {
	// Failures counts the calls to the broker that failed, and Results those published.
	Failures int64 `json:"failures,omitempty"`
	Results  int64 `json:"results,omitempty"`

	// Backlog is the part of the queue that the broker has confirmed, and Oldest
	// the age of its first entry. The rest is the same from every instance too.
	Backlog Gauge         `json:"backlog,omitzero"`
	Oldest  time.Duration `json:"oldest,omitempty"`
	// ResultsWaiting are committed and not yet published, the first for OldestResult.
	ResultsWaiting Gauge         `json:"resultsWaiting,omitzero"`
	OldestResult   time.Duration `json:"oldestResult,omitempty"`
}

func (f *BrokerFrame) add(m merging, next *BrokerFrame) {
	f.Failures += next.Failures
	f.Results += next.Results
	m.shared(&f.Backlog, next.Backlog)
	m.shared(&f.ResultsWaiting, next.ResultsWaiting)
	f.Oldest = max(f.Oldest, next.Oldest)
	f.OldestResult = max(f.OldestResult, next.OldestResult)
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
	f.Broker.add(m, &next.Broker)
}

// SaleMode is how a sale takes orders.
type SaleMode string

// The modes.
const (
	ModeSync  SaleMode = "sync"
	ModeQueue SaleMode = "queue"
)

// BrokerKind is the program that is a sale's queue of record.
type BrokerKind string

// The kinds of broker, as people write them.
const (
	BrokerKafka    BrokerKind = "Kafka"
	BrokerRabbitMQ BrokerKind = "RabbitMQ"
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
	// StartsAt and EndsAt bound the sale, unless they are zero. Ended goes by the
	// database's clock, and is set once the sale is closed or its time is up.
	StartsAt time.Time `json:"startsAt,omitzero"`
	EndsAt   time.Time `json:"endsAt,omitzero"`
	Ended    bool      `json:"ended,omitempty"`
	// Audited is zero before the first audit. Disagreements counts the latest
	// audits in a row that did not balance.
	Audited       time.Time `json:"audited,omitzero"`
	Disagreements int       `json:"disagreements,omitempty"`
	// Followed is when the instance learnt of the product.
	Followed time.Time `json:"followed,omitzero"`
	// Blind is set while the instance cannot confirm these figures.
	Blind Blindness `json:"blind,omitempty"`
}

// An instance audits its products in turn, one every AuditEvery at most.
// Counting orders costs the database time, so each product waits auditAgain,
// and longer for each order.
const (
	AuditEvery     = 100 * time.Millisecond
	auditAgain     = time.Second
	auditEachOrder = 20 * time.Microsecond
	// auditSlack allows for a slow statement.
	auditSlack = 3 * time.Second
)

// AuditPause is how long an instance leaves a product alone after an audit.
func (b Books) AuditPause() time.Duration {
	return auditAgain + time.Duration(b.Ordered)*auditEachOrder
}

// AuditOverdue reports whether an instance with so many products has missed an audit of this one.
func (b Books) AuditOverdue(now time.Time, products int) bool {
	round := b.AuditPause() + time.Duration(products)*AuditEvery
	return now.Sub(cmp.Or(b.Audited, b.Followed)) > 2*round+auditSlack
}

// Blindness is something that an instance of a sale cannot see.
type Blindness string

// The kinds of blindness.
const (
	BlindPostgres Blindness = "postgres" // it cannot read the stock rows
	BlindRedis    Blindness = "redis"    // it cannot reach Redis
	BlindStray    Blindness = "stray"    // it lacks the Redis or the broker that holds a queue
	BlindBroker   Blindness = "broker"   // it cannot reach the broker
	BlindRebuild  Blindness = "rebuild"  // a queue's keys are stale, and not yet rebuilt
	BlindAudit    Blindness = "audit"    // an audit failed or is overdue
)

// Blindnesses lists the kinds, causes before their effects.
var Blindnesses = []Blindness{BlindPostgres, BlindRedis, BlindStray, BlindBroker, BlindRebuild, BlindAudit}

// MaxProducts bounds the products on sale at once: every instance follows them all.
const MaxProducts = 1000

// LossSpan is how long a loss is reported.
const LossSpan = 5 * time.Minute

// SaleLoss counts the buyers who held a unit of a product, queued or as a dead
// letter, and lost it with Redis's data.
type SaleLoss struct {
	Product string `json:"product"`
	Buyers  int64  `json:"buyers"`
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
	// Products counts them all, listed or not. A feed without it has no Blind either.
	Products int `json:"products,omitempty"`
	// Final has the books of the last MaxBooks sales that are over and settled, the
	// latest first. They are audited once, and are not among Books or Products.
	Final []Books `json:"final,omitempty"`
	// Broker is empty if the instance has none.
	Broker BrokerKind `json:"broker,omitempty"`
	// Blind is what the instance cannot see of any product, in the order of Blindnesses.
	Blind []Blindness `json:"blind,omitempty"`

	// RecentlyLost counts the buyers lost in the last LossSpan, and Losses lists the
	// latest MaxBooks of those losses. Lost counts all that the instance has reported.
	// Every instance of a sale reports the same losses.
	RecentlyLost int64      `json:"recentlyLost,omitempty"`
	Losses       []SaleLoss `json:"losses,omitempty"`
	Lost         int64      `json:"lost,omitempty"`
}

// SeesQueue reports whether the queue's figures and the dead letters are current.
func (s SaleStatus) SeesQueue() bool {
	return !slices.ContainsFunc(s.Blind, func(b Blindness) bool { return b == BlindRedis || b == BlindStray || b == BlindRebuild })
}

// SeesStock reports whether the stock left is current.
func (s SaleStatus) SeesStock() bool {
	return s.SeesQueue() && !slices.Contains(s.Blind, BlindPostgres)
}

// SaleProbe is how a sale joins a Watcher.
type SaleProbe interface {
	// Cut ends the current frame, as covering p, and returns it with its events.
	Cut(p Period) (SaleFrame, []Event)
	// Status describes the sale now.
	Status() SaleStatus
}
