package server

import (
	"log/slog"

	"github.com/poolwatch/poolwatch/internal/report"
)

// outages has the sources that had a problem at the last evaluation, by name.
type outages map[string]bool

// log says when a source begins to fail, and when it is read again.
func (o *outages) log(log *slog.Logger, snapshot report.Snapshot) {
	failing := outages{}
	note := func(name, problem string) {
		switch was := (*o)[name]; {
		case problem != "" && !was:
			log.Warn("cannot read a source", "source", name, "problem", problem)
		case problem == "" && was:
			log.Info("a source is read again", "source", name)
		}
		if problem != "" {
			failing[name] = true
		}
	}
	for _, target := range snapshot.Targets {
		note(target.Name, target.Problem)
	}
	for _, database := range snapshot.Databases {
		note(database.Name(), database.Problem)
	}
	*o = failing
}
