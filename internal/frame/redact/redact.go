// Package redact takes the literals out of SQL, for the probes and the database's view alike.
package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/poolwatch/poolwatch/internal/frame"
)

var valueList = regexp.MustCompile(`\?(?: ?, ?\?)+`)

// token is a piece of a statement, and whether a space or a comment comes before it.
type token struct {
	kind   tokenKind
	text   string
	spaced bool
}

// statement is the tokens up to and with a semicolon.
type statement []token

// Literals replaces a query's literals with "?" and drops its comments. Names
// that stand for values count as literals.
func Literals(query string, server frame.ServerKind) string {
	var out strings.Builder
	for _, s := range statementsOf(query, server) {
		s = s.withoutPassword()
		s.hideQuotedValues()
		if server == frame.ServerMySQL {
			s.hideMySQLSettings()
		} else {
			s = s.hiddenFrom(s.settingValue())
		}
		for _, t := range s {
			if t.spaced {
				out.WriteByte(' ')
			}
			if t.kind == tokenLiteral {
				t.text = "?"
			}
			out.WriteString(t.text)
		}
	}
	clean := strings.Join(strings.FieldsFunc(strings.ToValidUTF8(out.String(), ""), unicode.IsSpace), " ")
	return valueList.ReplaceAllString(clean, "?, …")
}

func statementsOf(query string, server frame.ServerKind) []statement {
	all := []statement{nil}
	spaced := false
	for query != "" {
		kind, length := nextToken(query, server)
		if kind != tokenSpace {
			all[len(all)-1] = append(all[len(all)-1], token{kind, query[:length], spaced})
		}
		if query[:length] == ";" {
			all = append(all, nil)
		}
		query = query[length:]
		spaced = kind == tokenSpace
	}
	return all
}

// is reports whether the ith token is one of the texts, in any letter case.
func (s statement) is(i int, texts ...string) bool {
	return i >= 0 && i < len(s) && slices.ContainsFunc(texts, func(text string) bool { return strings.EqualFold(text, s[i].text) })
}

// withoutPassword hides one that lacks its single quotes. PostgreSQL refuses that, but still lists the statement.
func (s statement) withoutPassword() statement {
	if !s.is(0, "create", "alter") || !s.is(1, "role", "user", "group") {
		return s
	}
	for i, t := range s {
		follows := s.is(i-1, "password") || s.is(i-1, "by") && s.is(i-2, "identified")
		if follows && t.kind != tokenLiteral {
			return s.hiddenFrom(i)
		}
	}
	return s
}

// hiddenFrom leaves one literal for all from the ith token on.
func (s statement) hiddenFrom(i int) statement {
	end := len(s)
	if s.is(end-1, ";") {
		end--
	}
	if i >= end {
		return s
	}
	return slices.Replace(s, i, end, token{kind: tokenLiteral, spaced: s[i].spaced})
}

// hideQuotedValues hides a quoted name that was most likely meant as a string.
func (s statement) hideQuotedValues() {
	for i, t := range s {
		if t.kind != tokenQuotedName {
			continue
		}
		compared := s.is(i-1, "=", "like", "ilike") || s.is(i-2, "<") && s.is(i-1, ">")
		if compared && !s.is(i+1, ".", "(") || strings.Contains(t.text, "@") {
			s[i].kind = tokenLiteral
		}
	}
}

// hideMySQLSettings hides the names in SET a = name, b = name.
func (s statement) hideMySQLSettings() {
	for i, t := range s {
		isName := t.kind == tokenWord || t.kind == tokenQuotedName
		if isName && s.is(0, "set") && s.is(i-1, "=") && !s.is(i+1, "(") {
			s[i].kind = tokenLiteral
		}
	}
}

// settingValue returns where the value of PostgreSQL's SET starts, also in ALTER ROLE and
// the like; or else the length. Any name, or list of names, can be such a value.
func (s statement) settingValue() int {
	if !s.is(0, "set", "alter", "create") {
		return len(s)
	}
	for set := range s {
		if !s.is(set, "set") {
			continue
		}
		name := set + 1
		if s.is(name, "local", "session") && !s.is(name+1, ".", "=", "to") {
			name++
		}
		after := name + 1
		for s.is(after, ".") && !s.is(after+1, "set") {
			after += 2
		}
		switch {
		case s.is(after, "to", "=", "zone", "authorization"):
			return after + 1
		case set == 0 && (after > name+1 || !s.is(name, "transaction", "characteristics", "constraints")):
			return after
		}
	}
	return len(s)
}
