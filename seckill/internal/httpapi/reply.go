package httpapi

import (
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/engine"
)

var httpStatus = [...]int{
	frame.AnswerCompleted:      http.StatusOK,
	frame.AnswerQueuing:        http.StatusAccepted,
	frame.AnswerSoldOut:        http.StatusConflict,
	frame.AnswerNotStarted:     http.StatusConflict,
	frame.AnswerEnded:          http.StatusConflict,
	frame.AnswerFailed:         http.StatusConflict,
	frame.AnswerBusy:           http.StatusTooManyRequests,
	frame.AnswerInvalid:        http.StatusBadRequest,
	frame.AnswerNotEligible:    http.StatusForbidden,
	frame.AnswerUnknownProduct: http.StatusNotFound,
	frame.AnswerUnavailable:    http.StatusServiceUnavailable,
	frame.AnswerNone:           http.StatusOK,
}

type replyBody struct {
	Status   string `json:"status"`
	Product  string `json:"productId,omitempty"`
	OrderID  int64  `json:"orderId,omitempty,string"`
	Position int64  `json:"position,omitempty"`
	// EstimatedWait comes with QUEUING, and is null while no rate has been measured.
	EstimatedWait *frame.Maybe[float64] `json:"estimatedWait,omitempty"`
	// Held comes with FAILED while the unit is still the buyer's, so that the status can yet change.
	Held    bool   `json:"held,omitempty"`
	Message string `json:"message,omitempty"`
}

func encode(reply engine.Reply) []byte {
	body := replyBody{Status: reply.Answer.String(), Product: reply.Product, OrderID: reply.OrderID, Position: reply.Position, Message: reply.Message}
	if reply.Answer == frame.AnswerQueuing {
		body.EstimatedWait = new(frame.KnownIf(reply.Wait > 0, float64(reply.Wait.Milliseconds())/1000))
	}
	body.Held = reply.Answer == frame.AnswerFailed && reply.Holds
	text, _ := json.Marshal(body) // strings and finite numbers always encode
	return append(text, '\n')
}

// What most of a crowd is told is made once.
var (
	soldOutBody = encode(engine.SoldOut)
	jsonType    = []string{"application/json"}
)

func write(w http.ResponseWriter, status int, reply engine.Reply) {
	header := w.Header()
	header["Content-Type"] = jsonType
	if reply.Answer == frame.AnswerBusy || reply.Answer == frame.AnswerUnavailable {
		header.Set("Retry-After", strconv.Itoa(int(math.Ceil(max(reply.Wait, time.Second).Seconds()))))
	}
	w.WriteHeader(status)
	body := soldOutBody
	if reply != engine.SoldOut {
		body = encode(reply)
	}
	_, _ = w.Write(body) // a buyer who has gone asks again
}

func invalid(err error) engine.Reply {
	return engine.Reply{Answer: frame.AnswerInvalid, Message: err.Error()}
}

func busy(message string, wait time.Duration) engine.Reply {
	return engine.Reply{Answer: frame.AnswerBusy, Message: message, Wait: wait}
}
