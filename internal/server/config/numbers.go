package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	prometheus "github.com/prometheus/common/model"

	"github.com/poolwatch/poolwatch/internal/textfile"
)

// valueError is what is wrong with a number or a duration, as it was written.
type valueError struct{ text, problem string }

func (e valueError) Error() string { return fmt.Sprintf("%q %s", e.text, e.problem) }

func (e valueError) at(node ast.Node) error {
	return textfile.ProblemAt(node, "%s %s", node.GetPath()[strings.LastIndex(node.GetPath(), ".")+1:], e)
}

// locateValue adds a valueError's line, which the decoder does not tell, if its text is on only one.
func locateValue(err error, body ast.Node) error {
	wrong, ok := errors.AsType[valueError](err)
	if !ok {
		return err
	}
	values := slices.Concat(ast.Filter(ast.StringType, body), ast.Filter(ast.IntegerType, body), ast.Filter(ast.FloatType, body))
	values = slices.DeleteFunc(values, func(n ast.Node) bool { return n.GetToken().Value != wrong.text })
	if len(values) != 1 {
		return err
	}
	return wrong.at(values[0])
}

// Duration is a time.Duration whose errors name their line in the settings file.
type Duration time.Duration

// UnmarshalYAML reads a duration such as 250ms or 5s.
func (d *Duration) UnmarshalYAML(node ast.Node) error {
	parsed, err := parseDuration(node.GetToken().Value)
	if wrong, ok := errors.AsType[valueError](err); ok {
		return wrong.at(node)
	}
	*d = Duration(parsed)
	return nil
}

func parseDuration(text string) (time.Duration, error) {
	if long, err := prometheus.ParseDuration(text); err == nil { // such as 7d
		return time.Duration(long), nil
	}
	parsed, err := time.ParseDuration(text)
	if _, notNumber := strconv.ParseFloat(text, 64); err != nil && notNumber == nil {
		return 0, valueError{text, "has no unit; write " + text + "s"}
	}
	if err != nil || parsed < 0 {
		return 0, valueError{text, "is not a duration; write it like 250ms, 5s or 30m"}
	}
	return parsed, nil
}

// durations has the alerts' thresholds read as every other duration is.
var durations = readAs(parseDuration)

// counts refuses a fraction, which the decoder would round down in silence.
func counts[N int | int64]() yaml.DecodeOption {
	return readAs(func(text string) (N, error) {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || n != math.Trunc(n) || math.Abs(n) > math.MaxInt32 {
			return 0, valueError{text, "is not a count; write a whole number"}
		}
		return N(n), nil
	})
}

func readAs[T any](parse func(text string) (T, error)) yaml.DecodeOption {
	return yaml.CustomUnmarshaler(func(into *T, source []byte) (err error) {
		var text string
		if yaml.Unmarshal(source, &text) != nil {
			return errors.New("a list or a group stands where one number or duration belongs")
		}
		*into, err = parse(text)
		return err
	})
}
