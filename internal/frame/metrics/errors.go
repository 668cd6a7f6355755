package metrics

import (
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// alertingCodes are those that rules read: a refused write, and the two refusals of a login.
var alertingCodes = [...]frame.ErrorCode{frame.CodeReadOnly, frame.CodeLoginRefused, "28P01"}

// errorTally counts errors by code. It keeps the alertingCodes apart, so that others cannot crowd them out.
type errorTally struct {
	alerting [len(alertingCodes)]int64
	rest     frame.ErrorCounts
}

func (t *errorTally) add(errors frame.ErrorCounts) {
	for _, e := range errors {
		if i := slices.Index(alertingCodes[:], e.Code); i >= 0 {
			t.alerting[i] += e.Count
		} else {
			t.rest = t.rest.With(e.Code, e.Count)
		}
	}
}

// collect sends zeros for the alertingCodes if the source sees errors, so that increase() counts the first of each.
func (t *errorTally) collect(e Emitter, seesErrors bool) {
	for i, n := range t.alerting {
		if n > 0 || seesErrors {
			e.Count(PoolErrors, n, string(alertingCodes[i]))
		}
	}
	for _, c := range t.rest {
		e.Count(PoolErrors, c.Count, string(c.Code))
	}
}
