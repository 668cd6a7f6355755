package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/internal/model"
)

// usersOf returns the pools at the database's address or, since names and proxies hide addresses, all of its kind.
func usersOf(db *model.Database, pools []*pool) []*pool {
	there := func(p *pool) bool { return p.Endpoint.Address == db.Endpoint.Address }
	someThere := slices.ContainsFunc(pools, there)
	return slices.DeleteFunc(slices.Clone(pools), func(p *pool) bool {
		return someThere && p.Endpoint.Address != "" && !there(p) || cmp.Or(p.Endpoint.Kind, db.Endpoint.Kind) != db.Endpoint.Kind
	})
}

// checkBudget holds the pools against the server's limit, and against those of their roles and databases.
func checkBudget(db *model.Database, pools []*pool, general *pool) {
	for _, p := range pools {
		if !p.Settings.Max.IsKnown() && model.Errors(p.problems) == 0 {
			p.error(ruleUnknown, model.SettingMax).says("Its maximum is unknown or unlimited, so the budget cannot be checked.").fix("Set a maximum.")
		}
	}
	checkLimit(pools, db.Limits.MaxConnections-db.Limits.Reserved, "the server", general)
	for _, limit := range db.Limits.Named {
		covered := slices.DeleteFunc(slices.Clone(pools), func(p *pool) bool {
			return !limit.Covers(model.Endpoint{Role: cmp.Or(p.Endpoint.Role, db.Endpoint.Role), Database: cmp.Or(p.Endpoint.Database, db.Endpoint.Database)})
		})
		if limit.Role != "" {
			checkLimit(covered, limit.Limit, "the role "+limit.Role, general)
		} else {
			checkLimit(covered, limit.Limit, "the database "+limit.Database, general)
		}
	}
}

// checkPoolers holds the pools that connect to a PgBouncer's port against its limit on clients, and returns the others.
func checkPoolers(pools []*pool, general *pool) (direct []*pool) {
	direct, seen := slices.Clone(pools), map[string]bool{}
	for _, pooler := range pools {
		if pooler.front == nil || seen[pooler.front.Address] {
			continue
		}
		seen[pooler.front.Address] = true
		var clients []*pool
		direct = slices.DeleteFunc(direct, func(p *pool) bool {
			isClient := p.front == nil && strings.HasSuffix(p.Endpoint.Address, pooler.front.Address)
			if isClient {
				clients = append(clients, p)
			}
			return isClient
		})
		if limit, known := pooler.front.ClientLimit.Get(); known {
			checkLimit(clients, limit, "PgBouncer's max_client_conn", general)
		}
	}
	return direct
}

// termsShown keeps the arithmetic to a line.
const termsShown = 5

func checkLimit(pools []*pool, limit int, whose string, general *pool) {
	var terms []string
	var need int
	for _, p := range pools {
		size := p.Settings.Max.Or(0)
		if p.front != nil {
			size += p.front.Reserve
		}
		if need += p.instances * size; len(terms) < termsShown {
			terms = append(terms, fmt.Sprintf("%d × %d (%s)", p.instances, size, p.Name))
		}
	}
	if need <= limit || len(pools) == 0 {
		return
	}
	if len(pools) > termsShown {
		terms = append(terms, "…")
	}
	problem, fix := general.error(ruleOverBudget, model.SettingMax), fmt.Sprintf("Cut the maxima by %d in all, or put PgBouncer in between.", need-limit)
	if p := pools[0]; len(pools) == 1 {
		problem = p.error(ruleOverBudget, model.SettingMax)
		if room := limit / p.instances; room > 0 {
			fix = fmt.Sprintf("Cut the maximum to %d or less.", room)
		}
	}
	problem.says("Instances × maximum is %s = %d connections, but %s allows %d.", strings.Join(terms, " + "), need, whose, limit).fix("%s", fix)
}
