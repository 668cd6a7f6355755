package report

import (
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Login is who a session is to its server. An empty name is unknown.
type Login struct {
	Role     string `json:"role,omitempty"`
	Database string `json:"database,omitempty"`
}

// Path is how a pool reaches its server. It is zero until that has been worked out.
type Path struct {
	// Login is the pooler's, behind one.
	Login
	Direct bool `json:"direct,omitempty"`
	// Pooler is the service that it connects through, and ClientLimit the clients that this admits.
	Pooler      string           `json:"pooler,omitempty"`
	ClientLimit frame.Maybe[int] `json:"clientLimit,omitzero"`
}

// Pooled reports whether the pool's connections end at a pooler, and so are not sessions of the server.
func (w PoolWindow) Pooled() bool { return w.Path.Pooler != "" }

// LimitKind says what a limit on connections belongs to.
type LimitKind string

// The kinds of limit.
const (
	LimitServer   LimitKind = "server"
	LimitRole     LimitKind = "role"
	LimitDatabase LimitKind = "database"
	// LimitAccount is the limit that every role has, for a pool whose role is unknown.
	LimitAccount LimitKind = "account"
	LimitPooler  LimitKind = "pooler"
)

// Budget is one limit on connections, with the pools that count against it.
type Budget struct {
	Kind LimitKind
	// Name is that of the role, the database, the account's pool or the pooler; empty for a server.
	Name string
	// Server is the server's address; empty for a pooler.
	Server string
	// Allowed is the limit, less the slots that the server reserves.
	Allowed int
	// InUse is the connections now. The server's leaves the monitor's out.
	InUse int
	// Others is what the clients that nobody watches usually have, the dashboard among them.
	Others int
	// Claims are greatest first, and Claimed is their sum: what the pools may open together.
	Claims  []Claim
	Claimed int
	// Holds names a role's pools that do not tell their role, and whose open connections can only be its sessions.
	// That shows what they run into now, and comes and goes with the load, so they have no claim.
	Holds []frame.PoolKey
}

// Claim is what one pool may open.
type Claim struct {
	Pool frame.PoolKey
	// Instances is the most that hold connections at once, also during a rollout.
	Instances int
	// Max is the greatest of their maxima. It is unknown, and Total too low, if one is unlimited or does not tell.
	Max frame.Maybe[int]
	// Reserve is what each instance of a pooler may open beyond its maximum.
	Reserve int
	Total   int
}

// Arithmetic writes how the total comes about.
func (c Claim) Arithmetic() string {
	if each := c.Max.Or(0) + c.Reserve; c.Instances*each == c.Total {
		return fmt.Sprintf("%d × %d", c.Instances, each)
	}
	return fmt.Sprintf("%d on %s", c.Total, words.Count(c.Instances, "instance"))
}

// Owner says whose limit it is, in words that tell it from the server's other limits.
func (b *Budget) Owner() string {
	switch b.Kind {
	case LimitServer:
		return "the server"
	case LimitAccount:
		return "the account of " + b.Name
	case LimitPooler:
		return "PgBouncer's max_client_conn"
	}
	return "the " + string(b.Kind) + " " + b.Name
}

// Excess is how many more connections the pools may open than the limit allows, or 0.
func (b *Budget) Excess() int { return max(0, b.Claimed-b.Allowed) }

// Crowded reports whether the pools fit the limit, but not beside the other clients.
func (b *Budget) Crowded() bool {
	return b.Excess() == 0 && b.Claimed > 0 && b.Claimed+b.Others > b.Allowed
}

// Bounded reports whether every pool has a known maximum.
func (b *Budget) Bounded() bool {
	return !slices.ContainsFunc(b.Claims, func(c Claim) bool { return !c.Max.IsKnown() })
}

// Full reports whether the next dial would be refused.
func (b *Budget) Full() bool {
	if b.Kind == LimitServer {
		return b.InUse+1 >= b.Allowed
	}
	return b.InUse >= b.Allowed
}

// Budget returns the least of the limits that all the server's pools are under, once the server has told them.
func (d Database) Budget() (*Budget, bool) {
	if len(d.Budgets) == 0 {
		return nil, false
	}
	server := d.Budgets[0]
	least := server
	for _, b := range d.Budgets[1:] {
		if len(b.Claims) > 0 && len(b.Claims) == len(server.Claims) && b.Allowed < least.Allowed {
			least = b
		}
	}
	return least, true
}

// Limits returns, in a new slice, the budgets that can refuse the pool a connection now.
func (w PoolWindow) Limits() []*Budget {
	limits := slices.Clone(w.Budgets)
	if w.Database != nil {
		for _, b := range w.Database.Budgets {
			if slices.Contains(b.Holds, w.PoolKey) {
				limits = append(limits, b)
			}
		}
	}
	return limits
}

// Fullest returns the budget with the greatest share in use. A limit of 0 locks a role out on purpose, and has no share.
func Fullest(budgets []*Budget) (fullest *Budget, found bool) {
	for _, b := range budgets {
		if b.Allowed > 0 && (fullest == nil || b.InUse*fullest.Allowed > fullest.InUse*b.Allowed) {
			fullest = b
		}
	}
	return fullest, fullest != nil
}
