package preflight

import (
	"fmt"
	"strings"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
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
		if b.Excess() > 0 {
			subjectOf(b, pools, general).Error(ruleOverBudget, report.SettingMax).
				Says("%s, but %s allows %d.", sayClaims(b, pools), b.Owner(), b.Allowed).Fix("%s", sayCut(b, b.Allowed))
		}
	}
}

// checkOtherClients needs a running fleet: only there can the pools' own sessions be told from the rest.
func checkOtherClients(budgets []*report.Budget, pools map[frame.PoolKey]*driver.Pool, general *driver.Pool) {
	for _, b := range budgets {
		if b.Crowded() {
			subjectOf(b, pools, general).Warning(ruleOverBudget, report.SettingMax).
				Says("%s, and %s allows %d, of which other clients take %d.", sayClaims(b, pools), b.Owner(), b.Allowed, b.Others).
				Fix("%s", sayCut(b, b.Allowed-b.Others))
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

func subjectOf(b *report.Budget, pools map[frame.PoolKey]*driver.Pool, general *driver.Pool) *driver.Pool {
	if len(b.Claims) == 1 {
		return pools[b.Claims[0].Pool]
	}
	return general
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

func sayCut(b *report.Budget, room int) string {
	if claim := b.Claims[0]; len(b.Claims) == 1 && room/claim.Instances > claim.Reserve {
		return fmt.Sprintf("Cut the maximum to %d or less.", room/claim.Instances-claim.Reserve)
	}
	if b.Kind == report.LimitPooler {
		return fmt.Sprintf("Cut the maxima by %d in all, or raise max_client_conn.", b.Claimed-room)
	}
	return fmt.Sprintf("Cut the maxima by %d in all, or put PgBouncer in between.", b.Claimed-room)
}
