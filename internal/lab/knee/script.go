package knee

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/textfile"
)

// Script is one transaction, in the common part of pgbench's language.
type Script struct{ steps []step }

// A step sets a variable, sleeps or runs a statement.
type step struct {
	line      int
	variable  string
	value     expression
	sleepUnit time.Duration
	statement string
}

var (
	// A cast's second colon starts no variable.
	variable  = regexp.MustCompile(`::?[A-Za-z_]\w*`)
	readWrite = regexp.MustCompile(`(?i)read\s+write|transaction_read_only`)
	sleepUnit = map[string]time.Duration{"us": time.Microsecond, "ms": time.Millisecond, "s": time.Second, "": time.Second}
)

// maxScriptMiB bounds a script's length; a long transaction takes a hundredth of it.
const maxScriptMiB = 1

// ReadScript reads a script from a file.
func ReadScript(path string) (*Script, error) {
	text, err := textfile.ReadFile(path, maxScriptMiB)
	if err != nil {
		return nil, err
	}
	script, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return script, nil
}

// Parse reads a script. A statement ends with a line that ends in a semicolon.
// Errors begin with the line's number.
func Parse(text string) (*Script, error) {
	var s Script
	var statement strings.Builder
	var starts int
	defined := variables{"client_id": 0, "scale": 1}
	flush := func() {
		if statement.Len() > 0 {
			s.steps = append(s.steps, step{line: starts, statement: statement.String()})
			statement.Reset()
		}
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		switch {
		case line == "" || strings.HasPrefix(line, "--"):
		case line[0] == '\\':
			flush()
			meta, err := parseMeta(line, defined)
			if err != nil {
				return nil, fmt.Errorf("%d: %w", number, err)
			}
			meta.line = number
			s.steps = append(s.steps, meta)
		default:
			if statement.Len() == 0 {
				starts = number
			}
			statement.WriteString(line + "\n")
			if code, _, _ := strings.Cut(line, " --"); strings.HasSuffix(strings.TrimSpace(code), ";") {
				flush()
			}
		}
	}
	flush()
	if starts == 0 {
		return nil, errors.New("1: the script has no statement")
	}
	return &s, nil
}

func parseMeta(line string, defined variables) (s step, err error) {
	line, _, _ = strings.Cut(line, " --")
	switch fields := strings.Fields(line); {
	case strings.EqualFold(fields[0], `\set`) && len(fields) >= 3:
		s.variable = strings.ToLower(fields[1])
		s.value, err = parseExpression(strings.Join(fields[2:], " "), defined)
		defined[s.variable] = 0
	case strings.EqualFold(fields[0], `\sleep`) && len(fields) >= 2:
		argument := strings.ToLower(strings.Join(fields[1:], " "))
		length := strings.TrimRight(argument, "ums")
		if argument[0] == ':' {
			length = strings.ToLower(fields[1])
		}
		s.sleepUnit = sleepUnit[strings.TrimSpace(argument[len(length):])]
		if s.sleepUnit == 0 {
			return s, errors.New(`write it like \sleep 5 ms`)
		}
		s.value, err = parseExpression(length, defined)
	default:
		err = fmt.Errorf(`%s cannot be used like this; a script may have \set NAME VALUE and \sleep N ms`, fields[0])
	}
	return s, err
}

// asksToWrite returns the line of a statement that would undo the read-only guard, or 0.
func (s *Script) asksToWrite() int {
	for _, step := range s.steps {
		if readWrite.MatchString(step.statement) {
			return step.line
		}
	}
	return 0
}

// run runs the script once.
func (s *Script) run(values variables, random *rand.Rand, exec func(string) error, sleep func(time.Duration)) error {
	for _, step := range s.steps {
		if err := step.run(values, random, exec, sleep); err != nil {
			return fmt.Errorf("line %d of the script: %w", step.line, err)
		}
	}
	return nil
}

func (s step) run(values variables, random *rand.Rand, exec func(string) error, sleep func(time.Duration)) error {
	if s.statement != "" {
		// Variables are integers, so they are safe as text.
		return exec(variable.ReplaceAllStringFunc(s.statement, func(name string) string {
			if value, defined := values[strings.ToLower(name[1:])]; defined {
				return strconv.FormatInt(value, 10)
			}
			return name
		}))
	}
	value, err := s.value(values, random)
	if err != nil {
		return err
	}
	if s.variable != "" {
		values[s.variable] = value
	} else {
		sleep(time.Duration(value) * s.sleepUnit)
	}
	return nil
}
