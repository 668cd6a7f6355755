package api

import (
	"cmp"

	"github.com/poolwatch/poolwatch/internal/model"
)

// Verdicts is the body of GET /api/v1/verdict: the header's, and each sale's.
type Verdicts struct {
	Verdict
	Sales []SaleVerdict `json:"sales"`
}

// Verdict is a word, with what is wrong and how. Both are null when there is nothing to say.
type Verdict struct {
	Word    model.VerdictWord   `json:"verdict"`
	Subject model.Maybe[string] `json:"subject"`
	Reason  model.Maybe[string] `json:"reason"`
}

// SaleVerdict is the verdict on one service's sale.
type SaleVerdict struct {
	Service string `json:"service"`
	Verdict
}

// VerdictsOf lists the sales by service.
func VerdictsOf(report *model.Report) Verdicts {
	all := Verdicts{Verdict: verdictOf(report.Verdicts.Fleet), Sales: []SaleVerdict{}}
	for _, sale := range report.Sales {
		all.Sales = append(all.Sales, SaleVerdict{sale.Service, verdictOf(report.Verdicts.Sales[sale.Service])})
	}
	return all
}

func verdictOf(v model.Verdict) Verdict {
	return Verdict{cmp.Or(v.Word, model.VerdictStarting), model.KnownIf(v.Subject != "", v.Subject), model.KnownIf(v.Reason != "", v.Reason)}
}
