package engine

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Reply is what a buyer is told.
type Reply struct {
	Answer frame.Answer
	// Product is set when the answer is about a unit that the buyer has or had.
	Product string
	// Holds is set while that unit is the buyer's: queued, a dead letter or ordered.
	Holds    bool
	OrderID  int64
	Position int64
	// Wait is the estimate with QUEUING, or 0 if there is none, and when to ask again with BUSY and UNAVAILABLE.
	Wait    time.Duration
	Message string

	ticket int64
}

var (
	none      = Reply{Answer: frame.AnswerNone}
	ended     = Reply{Answer: frame.AnswerEnded, Message: "the sale has ended"}
	unknown   = Reply{Answer: frame.AnswerUnknownProduct, Message: "no sale has this productId"}
	gateBusy  = Reply{Answer: frame.AnswerBusy, Message: "too many buyers at once; ask again", Wait: time.Second}
	draining  = Reply{Answer: frame.AnswerBusy, Message: "the queue takes nobody just now; ask again", Wait: time.Second}
	queueFull = Reply{Answer: frame.AnswerBusy, Message: "the queue is full; ask again", Wait: time.Second}
)

// SoldOut is the reply when no unit is on sale.
var SoldOut = Reply{Answer: frame.AnswerSoldOut, Message: "every unit is taken"}

// Unavailable is the reply when the answer cannot be known.
var Unavailable = Reply{Answer: frame.AnswerUnavailable, Message: "the sale cannot answer just now; asking again is safe", Wait: time.Second}

func notStarted(startsAt time.Time) Reply {
	return Reply{Answer: frame.AnswerNotStarted, Message: "the sale starts at " + startsAt.UTC().Format(time.RFC3339)}
}

func completed(product string, orderID int64) Reply {
	return Reply{Answer: frame.AnswerCompleted, Product: product, Holds: true, OrderID: orderID}
}
