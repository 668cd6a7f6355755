package httpapi

import (
	"errors"
	"net/http"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/engine"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
)

var notEligible = engine.Reply{Answer: frame.AnswerNotEligible, Message: "you cannot take part in this sale"}

func (h *Handler) serveSubmit(w http.ResponseWriter, r *http.Request) {
	b, err := h.readSubmission(r)
	arrived := time.Now()
	var reply engine.Reply
	if err != nil {
		reply = invalid(err)
	} else {
		reply = h.submit(r, b, arrived)
	}
	h.engine.Meter.Answer(reply.Answer, time.Since(arrived))

	status := httpStatus[reply.Answer]
	if errors.Is(err, errTooLarge) {
		status = http.StatusRequestEntityTooLarge
		w.Header().Set("Connection", "close") // or the server would read the rest
	}
	write(w, status, reply)
}

func (h *Handler) submit(r *http.Request, b buyer, now time.Time) engine.Reply {
	m := h.engine.Meter
	if refusal, ok := h.withinRates(b.user, now); !ok {
		m.Leave(frame.StageRateLimit, meter.Dropped, now)
		return refusal
	}
	now = m.Leave(frame.StageRateLimit, meter.Passed, now)

	if h.Eligible == nil {
		m.Stage(frame.StageEligibility, meter.Passed, 0, 1)
		return h.engine.Submit(r.Context(), b.product, b.user, now)
	}
	switch eligible, err := h.Eligible(r, b.product, b.user); {
	case err != nil:
		m.Leave(frame.StageEligibility, meter.Failed, now)
		h.engine.Warn("the eligibility check failed", b.product, err)
		return h.unlessHolding(r, b, engine.Unavailable)
	case !eligible:
		m.Leave(frame.StageEligibility, meter.Dropped, now)
		return h.unlessHolding(r, b, notEligible)
	}
	return h.engine.Submit(r.Context(), b.product, b.user, m.Leave(frame.StageEligibility, meter.Passed, now))
}

// withinRates asks about the buyer first, so that one who hammers uses up nobody else's share.
func (h *Handler) withinRates(user string, now time.Time) (refusal engine.Reply, ok bool) {
	if h.eachBuyer != nil {
		if wait, ok := h.eachBuyer.Allow(user, now); !ok {
			return busy("you are asking too often", wait), false
		}
	}
	if h.overall != nil && !h.overall.Allow() {
		return busy("too many buyers at once; ask again", time.Second), false
	}
	return refusal, true
}

// unlessHolding keeps a refusal from a buyer who won while still eligible.
func (h *Handler) unlessHolding(r *http.Request, b buyer, refusal engine.Reply) engine.Reply {
	if held := h.engine.Holding(r.Context(), b.product, b.user); held.Holds || held.Answer == frame.AnswerUnavailable {
		return held
	}
	return refusal
}
