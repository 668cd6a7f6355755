package config

import (
	"encoding"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-yaml/ast"
	prometheus "github.com/prometheus/common/model"

	"github.com/poolwatch/poolwatch/internal/textfile"
)

// History bounds what is kept in the data directory. It is read at start only.
type History struct {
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
		return textfile.ProblemAt(node, "%s", err)
	}
	return nil
}
