package dbview

import (
	"cmp"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/redact"
)

// statements remembers the last look's redactions: most sessions run the same few statements.
type statements struct{ last, current map[string]string }

func (s *statements) nextLook() { s.last, s.current = s.current, map[string]string{} }

func (s *statements) redact(query string, kind frame.ServerKind) string {
	clean := cmp.Or(s.current[query], s.last[query])
	if clean == "" {
		clean = redact.Literals(query, kind)
	}
	s.current[query] = clean
	return clean
}
