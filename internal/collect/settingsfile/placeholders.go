package settingsfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/poolwatch/poolwatch/internal/driver"
)

// A real value takes a few steps and stays short; one that refers to itself would do neither.
const (
	maxExpansions = 100
	maxValue      = 8 << 10
)

var errEndless = errors.New("its placeholders refer to themselves, or expand without end")

// scope is what a placeholder can refer to.
type scope struct {
	// variables come before properties. Both are keyed by their flat names.
	variables, properties map[string]string
	environment           func(name string) (string, bool)
}

var underscores = strings.NewReplacer(".", "_", "-", "_")

func (s scope) lookup(name string) (string, bool) {
	if value, ok := s.variables[flat(name)]; ok && (len(value) > maxValue || !strings.Contains(value, "${"+name)) {
		return value, true
	}
	for _, variable := range []string{name, strings.ToUpper(underscores.Replace(name))} {
		if value, ok := s.environment(variable); ok {
			return value, true
		}
	}
	value, ok := s.properties[flat(name)]
	return value, ok
}

// resolve replaces each ${NAME} and ${NAME:default} as Spring does.
func (s scope) resolve(text string) (string, error) {
	for range maxExpansions {
		start := strings.Index(text, "${")
		if start < 0 {
			return text, nil
		}
		length := closingBrace(text[start:])
		if length < 0 {
			return "", errors.New("a placeholder has no closing brace")
		}
		name, fallback, hasFallback := strings.Cut(text[start+len("${"):start+length], ":")
		value, found := s.lookup(name)
		switch {
		case !found && hasFallback:
			value = fallback
		case !found && driver.PlainName.MatchString(name):
			return "", fmt.Errorf("%s is not set and has no default", name)
		case !found:
			return "", errors.New("a placeholder is not set and has no default")
		}
		if len(text)-length+len(value) > maxValue {
			break
		}
		text = text[:start] + value + text[start+length+1:]
	}
	return "", errEndless
}

// closingBrace returns the index of the brace that closes the first one, or -1.
func closingBrace(text string) int {
	depth := 0
	for i, r := range text {
		switch r {
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}
