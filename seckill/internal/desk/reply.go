package desk

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// Reply is what a buyer is told.
type Reply struct {
	Answer model.Answer
	// Product is set when the answer is about a unit that the buyer has or had.
	Product string
	// Holds is set while that unit is the buyer's: queued, a dead letter or ordered.
	Holds    bool
	OrderID  int64
	Position int64
	// Wait is the estimate with QUEUING, and when to ask again with BUSY and UNAVAILABLE.
	Wait    time.Duration
	Message string

	ticket int64
}

var (
	none      = Reply{Answer: model.AnswerNone}
	ended     = Reply{Answer: model.AnswerEnded, Message: "the sale has ended"}
	unknown   = Reply{Answer: model.AnswerUnknownProduct, Message: "no sale has this productId"}
	gateBusy  = Reply{Answer: model.AnswerBusy, Message: "too many buyers at once; ask again", Wait: time.Second}
	draining  = Reply{Answer: model.AnswerBusy, Message: "the queue takes nobody just now; ask again", Wait: time.Second}
	queueFull = Reply{Answer: model.AnswerBusy, Message: "the queue is full; ask again", Wait: time.Second}
)

// SoldOut is the reply when no unit is on sale.
var SoldOut = Reply{Answer: model.AnswerSoldOut, Message: "every unit is taken"}

// Unavailable is the reply when the answer cannot be known.
var Unavailable = Reply{Answer: model.AnswerUnavailable, Message: "the sale cannot answer just now; asking again is safe", Wait: time.Second}

func notStarted(startsAt time.Time) Reply {
	return Reply{Answer: model.AnswerNotStarted, Message: "the sale starts at " + startsAt.UTC().Format(time.RFC3339)}
}

func completed(product string, orderID int64) Reply {
	return Reply{Answer: model.AnswerCompleted, Product: product, Holds: true, OrderID: orderID}
}
