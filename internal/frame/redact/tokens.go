package redact

import (
	"regexp"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// tokenKind is what a piece of a statement is to the server's lexer.
type tokenKind int

const (
	tokenSpace tokenKind = iota // comments too
	tokenWord
	tokenQuotedName
	tokenLiteral
	tokenSign
)

// To both servers, any character beyond ASCII is a letter.
var (
	word             = regexp.MustCompile(`^(?:[a-zA-Z_[:^ascii:]][\w$[:^ascii:]]*|\$\d+)`)
	number           = regexp.MustCompile(`^\.?\d(?:[eE][-+]\d|[\w.[:^ascii:]])*`)
	dollarTag        = regexp.MustCompile(`^\$(?:[a-zA-Z_[:^ascii:]][\w[:^ascii:]]*)?\$`)
	mysqlLineComment = regexp.MustCompile(`^(?:#|--(?:$|[\x00-\x20\x7f]))`)
	// MySQL reads strings inside the comments that it runs, and those that have hints.
	runComment   = regexp.MustCompile(`^/\*(M?!|\+)`)
	quotesClosed = regexp.MustCompile("^(?:[^'\"`]|'[^'\\\\]*'|\"[^\"\\\\]*\"|`[^`]*`)*$")
)

// nextToken returns what starts s, and its length. Where it cannot be sure that a
// literal has ended, that takes the rest: the server cuts long statements short, and
// the meaning of a backslash or a $ depends on its settings and its version.
func nextToken(s string, server frame.ServerKind) (kind tokenKind, length int) {
	mysql := server == frame.ServerMySQL
	switch {
	case s[0] <= ' ':
		return tokenSpace, 1
	case strings.HasPrefix(s, "--") && !mysql:
		return tokenSpace, throughAny(s, "\r\n")
	case mysql && mysqlLineComment.MatchString(s):
		return tokenSpace, throughAny(s, "\n")
	case strings.HasPrefix(s, "/*") && mysql:
		return mysqlComment(s)
	case strings.HasPrefix(s, "/*"):
		return tokenSpace, nestedComment(s)
	case s[0] == '\'', s[0] == '"' && mysql:
		return tokenLiteral, quoted(s)
	case s[0] == '"', s[0] == '`' && mysql:
		return quotedName(s)
	}
	if name := word.FindString(s); name != "" {
		return tokenWord, len(name)
	}
	if digits := number.FindString(s); digits != "" {
		if strings.HasPrefix(s[len(digits):], "$") {
			return tokenLiteral, len(s)
		}
		return tokenLiteral, len(digits)
	}
	switch tag := dollarTag.FindString(s); {
	case tag == "":
		return tokenSign, 1
	case mysql:
		return tokenLiteral, len(s)
	default:
		return tokenLiteral, through(s, len(tag), tag)
	}
}

// through returns the length of s up to and with the first end after from, or all of it.
func through(s string, from int, end string) int {
	if i := strings.Index(s[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(s)
}

func throughAny(s, ends string) int {
	if i := strings.IndexAny(s, ends); i >= 0 {
		return i + 1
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

// quotedName takes one that is never closed for a literal.
func quotedName(s string) (tokenKind, int) {
	for end := 1; ; end++ {
		i := strings.IndexByte(s[end:], s[0])
		if i < 0 {
			return tokenLiteral, len(s)
		}
		end += i + 1
		if end == len(s) || s[end] != s[0] {
			return tokenQuotedName, end
		}
	}
}

func mysqlComment(s string) (tokenKind, int) {
	length := through(s, 2, "*/")
	if runComment.MatchString(s) && !quotesClosed.MatchString(s[:length]) {
		return tokenLiteral, len(s)
	}
	return tokenSpace, length
}

func nestedComment(s string) int {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}
