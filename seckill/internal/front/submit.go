package front

import (
	"errors"
	"net/http"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/desk"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
)

var notEligible = desk.Reply{Answer: frame.AnswerNotEligible, Message: "you cannot take part in this sale"}

func (d *Door) serveSubmit(w http.ResponseWriter, r *http.Request) {
	b, err := d.readSubmission(r)
	arrived := time.Now()
	var reply desk.Reply
	if err != nil {
		reply = invalid(err)
	} else {
		reply = d.submit(r, b, arrived)
	}
	d.floor.Meter.Answer(reply.Answer, time.Since(arrived))

	status := httpStatus[reply.Answer]
	if errors.Is(err, errTooLarge) {
		status = http.StatusRequestEntityTooLarge
		w.Header().Set("Connection", "close") // or the server would read the rest
	}
	write(w, status, reply)
}

func (d *Door) submit(r *http.Request, b buyer, now time.Time) desk.Reply {
	m := d.floor.Meter
	if refusal, ok := d.withinRates(b.user, now); !ok {
		m.Leave(frame.StageRateLimit, meter.Dropped, now)
		return refusal
	}
	now = m.Leave(frame.StageRateLimit, meter.Passed, now)

	if d.Eligible == nil {
		m.Stage(frame.StageEligibility, meter.Passed, 0, 1)
		return d.floor.Submit(r.Context(), b.product, b.user, now)
	}
	switch eligible, err := d.Eligible(r, b.product, b.user); {
	case err != nil:
		m.Leave(frame.StageEligibility, meter.Failed, now)
		d.floor.Warn("the eligibility check failed", b.product, err)
		return d.unlessHolding(r, b, desk.Unavailable)
	case !eligible:
		m.Leave(frame.StageEligibility, meter.Dropped, now)
		return d.unlessHolding(r, b, notEligible)
	}
	return d.floor.Submit(r.Context(), b.product, b.user, m.Leave(frame.StageEligibility, meter.Passed, now))
}

// withinRates asks about the buyer first, so that one who hammers uses up nobody else's share.
func (d *Door) withinRates(user string, now time.Time) (refusal desk.Reply, ok bool) {
	if d.eachBuyer != nil {
		if wait, ok := d.eachBuyer.Allow(user, now); !ok {
			return busy("you are asking too often", wait), false
		}
	}
	if d.overall != nil && !d.overall.Allow() {
		return busy("too many buyers at once; ask again", time.Second), false
	}
	return refusal, true
}

// unlessHolding keeps a refusal from a buyer who won while still eligible.
func (d *Door) unlessHolding(r *http.Request, b buyer, refusal desk.Reply) desk.Reply {
	if held := d.floor.Holding(r.Context(), b.product, b.user); held.Holds || held.Answer == frame.AnswerUnavailable {
		return held
	}
	return refusal
}
