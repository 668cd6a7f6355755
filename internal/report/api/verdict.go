package api

import (
	"cmp"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Verdicts is the body of GET /api/v1/verdict: the header's, and each sale's.
type Verdicts struct {
	Verdict
	Sales []SaleVerdict `json:"sales"`
}

// Verdict is a word, with what is wrong and how. Both are null when there is nothing to say.
type Verdict struct {
	Word    report.VerdictWord  `json:"verdict"`
	Subject frame.Maybe[string] `json:"subject"`
	Reason  frame.Maybe[string] `json:"reason"`
}

// SaleVerdict is the verdict on one service's sale.
type SaleVerdict struct {
	Service string `json:"service"`
	Verdict
}

// VerdictsOf lists the sales by service.
func VerdictsOf(rep *report.Report) Verdicts {
	all := Verdicts{Verdict: verdictOf(rep.Verdicts.Fleet), Sales: []SaleVerdict{}}
	for _, sale := range rep.Sales {
		all.Sales = append(all.Sales, SaleVerdict{sale.Service, verdictOf(rep.Verdicts.Sales[sale.Service])})
	}
	return all
}

func verdictOf(v report.Verdict) Verdict {
	return Verdict{cmp.Or(v.Word, report.VerdictStarting), frame.KnownIf(v.Subject != "", v.Subject), frame.KnownIf(v.Reason != "", v.Reason)}
}
