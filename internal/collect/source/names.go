package source

import (
	"fmt"
	"slices"
	"strings"

	prom "github.com/prometheus/common/model"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// maxLabels bounds those of one series, and is twice what a pod with all its labels has.
	// The parser's work grows with their square.
	maxLabels = 100
	// maxLabelNames bounds the different ones in a reading, since each may lengthen every pool's name.
	maxLabelNames = 500
	// A stack and a statement may be twice as long as a probe makes them.
	maxStackSites, maxTextBytes = 32, 2048
)

var errTooManyLabelNames = fmt.Errorf("its pool metrics have more than the limit of %d different label names", maxLabelNames)

// labelNames are those that a reading has had so far.
type labelNames map[prom.LabelName]bool

func (n labelNames) add(labels prom.LabelSet) error {
	for name := range labels {
		n[name] = true
	}
	if len(n) > maxLabelNames {
		return errTooManyLabelNames
	}
	return nil
}

// countLabels counts the quoted values on a metric's line.
func countLabels(line []byte) int {
	quotes := 0
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case '"':
			quotes++
		}
	}
	return quotes / 2
}

// fitNames bounds whatever of a feed becomes a label or a heading.
func fitNames(feed *frame.Feed) {
	fit(&feed.Service, &feed.Instance)
	feed.Labels = fitLabels(feed.Labels)
	for i := range feed.Pools {
		pool := &feed.Pools[i]
		fit(&pool.Name, (*string)(&pool.Driver), (*string)(&pool.Endpoint.Kind), &pool.Endpoint.Address, &pool.Endpoint.Database, &pool.Endpoint.Role)
		fitProfiles(pool)
		if front := pool.Front; front != nil {
			fit(&front.Address, &front.Database, &front.Role, &front.Mode)
		}
	}
	for i := range feed.Gates {
		gate := &feed.Gates[i]
		fit(&gate.Name, &gate.Pool)
		gate.Paths = gate.Paths[:min(len(gate.Paths), frame.MaxProfilePaths)]
	}
	if sale := feed.Sale; sale != nil {
		fit(&sale.Pool, (*string)(&sale.Broker))
		for i := range sale.Final {
			fit(&sale.Final[i].Product)
		}
		for i := range sale.Books {
			fit(&sale.Books[i].Product)
		}
		for i := range sale.Losses {
			fit(&sale.Losses[i].Product)
		}
	}
}

// fitProfiles holds a feed that somebody else wrote to the limits that a probe keeps.
func fitProfiles(pool *frame.PoolFeed) {
	for i, p := range pool.Profiles {
		if len(p.Rows) > frame.MaxProfileRows || len(p.Paths) > frame.MaxProfilePaths {
			pool.Profiles[i] = frame.MergeProfiles(frame.AcrossInstances, []frame.Profile{p, {}})
		}
	}
	for id, path := range pool.Names.Paths {
		fit(&path.Route)
		path.Stack = path.Stack[:min(len(path.Stack), maxStackSites)]
		if slices.ContainsFunc(path.Stack, func(s frame.Site) bool { return max(len(s.Function), len(s.File)) > maxTextBytes }) {
			path.Stack = slices.Clone(path.Stack) // Feeds share their stacks.
			for i := range path.Stack {
				path.Stack[i].Function, path.Stack[i].File = shortened(path.Stack[i].Function), shortened(path.Stack[i].File)
			}
		}
		pool.Names.Paths[id] = path
	}
	for id, statement := range pool.Names.Statements {
		pool.Names.Statements[id] = shortened(statement)
	}
}

func shortened(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextBytes], "") + "…"
}

// fitLabels returns a copy, since a target's own are shared with its settings.
func fitLabels(labels []frame.Label) []frame.Label {
	labels = slices.Clone(labels)
	for i := range labels {
		fit(&labels[i].Name, &labels[i].Value)
	}
	return labels
}

func fit(names ...*string) {
	for _, name := range names {
		*name = frame.FitName(*name)
	}
}
