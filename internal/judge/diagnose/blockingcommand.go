package diagnose

import (
	"fmt"
	"math"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// BlockingCommand is when Redis commands that wait by design have taken the connections that the others need.
var BlockingCommand = register(Cause{
	Name: "blocking_command", rank: 65,
	check: blockingCommand, order: 45, needs: frame.FactProfile, needsExhaustion: true,
	avoid:       "A longer PoolTimeout, and tuning Redis, which is idle.",
	HidesDemand: true,
})

func blockingCommand(e *evidence) *detection {
	u := e.usage()
	var top excessRow
	var blocked float64
	for _, p := range u.paths {
		for _, row := range p.rows {
			if !driver.Of(e.Driver).Blocks(u.statement(row.RowKey)) {
				continue
			}
			blocked += float64(row.Connections)
			if float64(row.Connections) > top.connections {
				top = excessRow{row.RowKey, p, float64(row.Connections)}
			}
		}
	}
	if blocked < mostHeld*u.size {
		return nil
	}
	command, each := u.statement(top.RowKey), int(math.Ceil(blocked/float64(len(e.pool.Fresh()))/u.share))
	return e.found(report.Finding{
		Summary:  fmt.Sprintf("%s%s keeps %s while it waits", command, inPath(u.title(top.RowKey)), u.sayConnections(blocked)),
		Evidence: append([]string{command + " keeps its connection until it has something to return, and the other commands queue for what is left."}, sayTaken(u.titles, u.names.Paths[top.Path].Stack)...),
		Blame:    command,
		Do: fmt.Sprintf("Give the blocking commands a client of their own, whose PoolSize has a connection for each of their callers: at least %s.",
			words.Number(float64(each))),
	})
}
