package dbview

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/poolwatch/poolwatch/internal/model"
)

// statements remembers the last look's redactions: most sessions run the same few statements.
type statements struct{ last, current map[string]string }

func (s *statements) turn() { s.last, s.current = s.current, map[string]string{} }

func (s *statements) redact(query string, kind model.ServerKind) string {
	clean, ok := s.current[query]
	if !ok {
		if clean, ok = s.last[query]; !ok {
			clean = redact(query, kind)
		}
		s.current[query] = clean
	}
	return clean
}

var (
	word      = regexp.MustCompile(`^(?:[\pL_][\pL\pN_$]*|\$\d+)`)
	number    = regexp.MustCompile(`^\.?\d(?:[eE][-+]\d|[\w.])*`)
	dollarTag = regexp.MustCompile(`^\$[^\s$\d'"][^\s$'"]*\$|^\$\$`)
	valueList = regexp.MustCompile(`\?(?: ?, ?\?)+`)
)

// redact replaces a statement's literals with "?" and drops its comments. Where
// it cannot be sure that a literal has ended, it drops the rest: the server cuts
// long statements short, and the meaning of a backslash depends on its settings.
func redact(query string, kind model.ServerKind) string {
	var out strings.Builder
	for query != "" {
		shown, length := token(query, kind)
		out.WriteString(shown)
		query = query[length:]
	}
	clean := strings.Join(strings.FieldsFunc(strings.ToValidUTF8(out.String(), ""), unicode.IsSpace), " ")
	return valueList.ReplaceAllString(clean, "?, …")
}

// token returns how to show what starts s, and its length.
func token(s string, kind model.ServerKind) (shown string, length int) {
	mysql := kind == model.ServerMySQL
	switch {
	case strings.HasPrefix(s, "--") && (!mysql || len(s) == 2 || s[2] <= ' '), s[0] == '#' && mysql:
		return " ", through(s, 1, "\n")
	case strings.HasPrefix(s, "/*") && mysql:
		return " ", through(s, 2, "*/")
	case strings.HasPrefix(s, "/*"):
		return " ", nestedComment(s)
	case s[0] == '\'', s[0] == '"' && mysql:
		return "?", quoted(s)
	case s[0] == '"', s[0] == '`' && mysql:
		length = through(s, 1, s[:1])
		return s[:length], length
	}
	if name := word.FindString(s); name != "" {
		return name, len(name)
	}
	if digits := number.FindString(s); digits != "" {
		return "?", len(digits)
	}
	if tag := dollarTag.FindString(s); tag != "" {
		return "?", through(s, len(tag), tag)
	}
	return s[:1], 1
}

// through returns the length of s up to and with the first end after from, or all of it.
func through(s string, from int, end string) int {
	if i := strings.Index(s[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(s)
}

func quoted(s string) int {
	quote := s[:1]
	for end := through(s, 1, quote); ; end = through(s, end+1, quote) {
		switch {
		case end == len(s) || s[end-2] == '\\':
			return len(s)
		case s[end] != s[0]:
			return end
		}
	}
}

func nestedComment(s string) int {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}
