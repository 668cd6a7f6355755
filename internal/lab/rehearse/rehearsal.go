package rehearse

import (
	"context"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Rehearsal is a drill, and the same load again with the advice applied. Times are seconds.
type Rehearsal struct {
	Drill     string `json:"drill"`
	About     string `json:"about"`
	Variation string `json:"variation"`
	// Findings are in the order of their appearance. NamedAfter is the time from the first harm to the first of them.
	Findings   []report.Finding     `json:"findings"`
	NamedAfter frame.Maybe[float64] `json:"namedAfter"`
	Advice     report.Advice        `json:"advice"`

	Before Figures `json:"before"`
	// Predicted and After are missing where settings are no cure.
	Predicted *Prediction `json:"predicted"`
	After     *Figures    `json:"after"`
	// Stable is set if the advice after the second run asks for no further change.
	Stable bool `json:"stable"`

	before Outcome
}

// Figures is how the callers of a drill's trouble fared.
type Figures struct {
	Served   int64   `json:"served"`
	Failed   int64   `json:"failed"`
	Rejected int64   `json:"rejected"`
	Dials    int64   `json:"dials"`
	WaitP99  float64 `json:"waitP99"`
	// Overdue is the time that callers waited on the pool beyond the budget, added up.
	Overdue float64 `json:"overdue"`
}

// Prediction is what the model of the pool expected of the first run's load.
type Prediction struct {
	WaitP99Before float64  `json:"waitP99Before"`
	WaitP99       float64  `json:"waitP99"`
	Failed        int64    `json:"failed"`
	Rejected      int64    `json:"rejected"`
	Caveats       []string `json:"caveats"`
}

// Named reports whether the first finding is the drill's cause.
func (r Rehearsal) Named() bool { return len(r.Findings) > 0 && string(r.Findings[0].Cause) == r.Drill }

// Rehearse executes a run and, if settings can cure its trouble, repeats it with the advised ones.
func Rehearse(ctx context.Context, run Run) (Rehearsal, error) {
	progress := run.Progress
	share := 1.0
	if run.Drill.curable() {
		share = 0.5
	}
	progressFrom := func(prefix string, from float64) func(string, float64) {
		return func(phase string, done float64) {
			if progress != nil {
				progress(prefix+phase, from+share*done)
			}
		}
	}
	run.Progress = progressFrom("", 0)
	before, err := run.Execute(ctx)
	if err != nil {
		return Rehearsal{}, err
	}
	r := rehearsalOf(run, before)
	advised := before.Tuning.With(r.Advice)
	if !run.Drill.curable() || advised == before.Tuning {
		return r, nil
	}
	r.Predicted = predict(before, advised)
	run.Tuning = &advised
	run.Progress = progressFrom("with the advice: ", share)
	after, err := run.Execute(ctx)
	r.After = new(after.Figures())
	r.Stable = advised.With(after.Report.AdviceOn(after.Pool)) == advised
	return r, err
}

func rehearsalOf(run Run, o Outcome) Rehearsal {
	r := Rehearsal{
		Drill: run.Drill.Name, About: run.Drill.About, Variation: run.Variation.String(),
		Findings: []report.Finding{}, Advice: o.Report.AdviceOn(o.Pool), Before: o.Figures(), before: o,
	}
	for _, s := range o.Findings {
		r.Findings = append(r.Findings, s.Finding)
	}
	if harmed, ok := o.Harmed(); ok && len(o.Findings) > 0 {
		r.NamedAfter = frame.Known(o.Findings[0].At.Sub(harmed).Seconds())
	}
	return r
}

// predict returns nil for trouble that the model of the pool leaves out: it knows sizes, and no timer or limit.
func predict(o Outcome, advised Tuning) *Prediction {
	w := o.Window()
	load := advise.Measure(&w, o.Report.Findings)
	if cause := load.Cause(); cause != diagnose.Overload && cause != diagnose.ColdPool && cause != diagnose.GateTooTight {
		return nil
	}
	trouble := report.Snapshot{Pools: []report.PoolWindow{w}}.Within(report.Range{From: o.troubleBegan.Add(-frame.FrameLength), To: w.Now}).Pools[0]
	load.Replay = advise.Measure(&trouble, o.Report.Findings).Replay
	forecast, err := advise.Forecast([]advise.Subject{advise.SubjectOf(&w, nil, nil, load)}, advised.whatIf(o.Pool, 1))
	if err != nil {
		return nil
	}
	return &Prediction{
		WaitP99Before: forecast.Current.WaitP99.Seconds(), WaitP99: forecast.Proposed.WaitP99.Seconds(),
		Failed: forecast.Proposed.Failed, Rejected: forecast.Proposed.Refused, Caveats: append([]string{}, forecast.Caveats...),
	}
}

// Figures sums up the trouble.
func (o Outcome) Figures() Figures {
	pool, gate := o.trouble()
	return Figures{
		Served: o.Served, Failed: o.Failed, Rejected: o.Rejected, Dials: pool.Opened.Sum() + pool.DialsFailed,
		WaitP99: max(pool.WaitQuantile(0.99), gate.Wait.Quantile(0.99)).Seconds(),
		Overdue: frame.MergeSketches(pool.Wait, pool.Waiting).Excess(o.Window().WaitBudget).Seconds(),
	}
}
