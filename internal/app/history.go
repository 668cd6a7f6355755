package app

import (
	"cmp"
	"context"
	"encoding"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-yaml/ast"
	prometheus "github.com/prometheus/common/model"

	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/report"
)

// HistorySettings bounds what is kept in the data directory. It is read at start only.
type HistorySettings struct {
	MaxAge  Age  `yaml:"max_age"`
	MaxSize Size `yaml:"max_size"`
}

// Smaller limits would leave no room for a single incident.
const (
	leastAge  = time.Hour
	leastSize = 16_000_000
)

// Age is a length of time that may be given in days, such as 30d.
type Age time.Duration

// UnmarshalText reads a flag.
func (a *Age) UnmarshalText(text []byte) error {
	age, err := prometheus.ParseDuration(strings.ToLower(string(text)))
	if err != nil || time.Duration(age) < leastAge {
		return fmt.Errorf("%q is not an age of an hour or more; write it like 12h or 30d", text)
	}
	*a = Age(age)
	return nil
}

// UnmarshalYAML reads a setting.
func (a *Age) UnmarshalYAML(node ast.Node) error { return readScalar(node, a) }

// Size is a number of bytes that may be given with a unit, such as 2GB.
type Size int64

// UnmarshalText reads a flag.
func (s *Size) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size < leastSize || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size of 16MB or more; write it like 500MB or 2GB", text)
	}
	*s = Size(size)
	return nil
}

// UnmarshalYAML reads a setting.
func (s *Size) UnmarshalYAML(node ast.Node) error { return readScalar(node, s) }

func readScalar(node ast.Node, into encoding.TextUnmarshaler) error {
	if err := into.UnmarshalText([]byte(node.GetToken().Value)); err != nil {
		return problemAt(node, "%s", err)
	}
	return nil
}

func openHistory(data string, limits HistorySettings) (*history.Store, error) {
	return history.Open(history.Options{Dir: data, MaxAge: time.Duration(limits.MaxAge), MaxBytes: int64(limits.MaxSize)})
}

// keepHistory records the reports until ctx ends.
func (a *App) keepHistory(ctx context.Context) {
	if a.data == "" {
		a.log.Info("nothing is stored: history, incidents and undelivered alerts go when the dashboard stops")
	} else {
		a.log.Info("history, incidents, alerts and controls are kept on disk", "directory", a.data)
	}
	var logged string
	a.history.Run(ctx, func() *report.Report {
		if warning := a.history.Warning(); warning != logged {
			logged = warning
			a.log.Warn(cmp.Or(warning, "history is being saved again"))
		}
		rep, _ := a.Latest()
		return rep
	})
}

// addHistoryWarning puts history's trouble, if it has any, at the top of every page.
func (a *App) addHistoryWarning(rep *report.Report) {
	if warning := a.history.Warning(); warning != "" {
		rep.Warnings = append(rep.Warnings, warning)
	}
}
