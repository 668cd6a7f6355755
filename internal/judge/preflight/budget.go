package preflight

import (
	"fmt"
	"strings"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/report"
)

// termsShown keeps the arithmetic to a line.
const termsShown = 5

// checkBudgets holds the pools against every limit that they are under.
func checkBudgets(budgets []*report.Budget, pools map[frame.PoolKey]*driver.Pool, general *driver.Pool) {
	for _, b := range budgets {
		for _, claim := range b.Claims {
			if p := pools[claim.Pool]; !claim.Max.IsKnown() && report.Errors(p.Problems) == 0 {
				p.Error(driver.RuleUnknown, report.SettingMax).Says("Its maximum is unknown or unlimited, so the budget cannot be checked.").Fix("Set a maximum.")
			}
		}
	}
	for _, b := range budgets {
		subject := general
		if len(b.Claims) == 1 {
			subject = pools[b.Claims[0].Pool]
		}
		if b.Excess() > 0 {
			problem := subject.Error(ruleOverBudget, report.SettingMax).Says("%s, but %s allows %d.", sayClaims(b, pools), b.Owner(), b.Allowed)
			if b.Others > 0 {
				problem.Message += fmt.Sprintf(" Other clients take %d of those.", b.Others)
			}
			problem.Fix("%s", sayCut(b, pools))
		} else if b.Crowded() {
			subject.Warning(ruleOverBudget, report.SettingMax).Says("%s, and %s %s.", sayClaims(b, pools), b.Owner(), budget.SayRoom(b)).Fix("%s", sayCut(b, pools))
		}
	}
}

// checkHiddenLimits says so when a pool's role may have a limit that the monitor cannot read.
func checkHiddenLimits(db *report.Database, general *driver.Pool) {
	if db.Limits.RolesHidden {
		general.Warning(driver.RuleUnknown, report.SettingMax).Says("The monitor may not read the limits of the accounts on %s.", db.Name()).
			Fix("Grant it %s.", report.AccountLimitsGrant)
	}
}

func sayClaims(b *report.Budget, pools map[frame.PoolKey]*driver.Pool) string {
	var terms []string
	for _, claim := range b.Claims[:min(len(b.Claims), termsShown)] {
		terms = append(terms, fmt.Sprintf("%s (%s)", claim.Arithmetic(), pools[claim.Pool].Name))
	}
	if len(b.Claims) > termsShown {
		terms = append(terms, "…")
	}
	return fmt.Sprintf("Instances × maximum is %s = %d connections", strings.Join(terms, " + "), b.Claimed)
}

func sayCut(b *report.Budget, pools map[frame.PoolKey]*driver.Pool) string {
	room, largest := budget.Room(b), b.Claims[0]
	switch each := room/largest.Instances - largest.Reserve; {
	case len(b.Claims) == 1 && each > 0:
		return fmt.Sprintf("Cut the maximum to %d or less.", each)
	case b.Kind == report.LimitPooler:
		return fmt.Sprintf("Cut the maxima by %d in all, or raise max_client_conn.", b.Claimed-room)
	case driver.Of(pools[largest.Pool].Driver).Pooler:
		return fmt.Sprintf("Cut the maxima by %d in all, starting with the pooler's own.", b.Claimed-room)
	}
	return fmt.Sprintf("Cut the maxima by %d in all, or put PgBouncer in between.", b.Claimed-room)
}
