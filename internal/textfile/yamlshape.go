package textfile

import (
	"fmt"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/token"
)

// The parser's work, or its memory, grows with the square of each of these. All are
// several times what a large application's settings, or a chart's values, have.
const (
	// MaxDepth is how deeply a YAML file may nest.
	MaxDepth = 32
	// MaxKey bounds a key together with those that it is nested under.
	MaxKey         = 1000
	maxKeysInGroup = 2000
	maxEmptyValues = 5000
	maxDocuments   = 1000
)

// level is a mapping or a list that has not ended yet.
type level struct {
	// column is 0 inside brackets, where it does not count.
	column int
	list   bool
	keys   int
	// path is the length of its latest key, with those above it.
	path int
}

// shape follows a file's tokens, to refuse it before the parser starts on it.
type shape struct {
	levels             []level
	empties, documents int
	// entry is the first token of the key or value that is being read.
	entry *token.Token
}

func checkShape(tokens token.Tokens) error {
	s := shape{levels: []level{{column: -1}}}
	for _, t := range tokens {
		if t.Type == token.CommentType {
			continue
		}
		s.take(t)
		if problem := s.problem(); problem != "" {
			return &yaml.SyntaxError{Token: t, Message: problem}
		}
	}
	return nil
}

func (s *shape) top() *level { return &s.levels[len(s.levels)-1] }

func (s *shape) inBrackets() bool { return s.top().column == 0 }

func (s *shape) take(t *token.Token) {
	if s.entry == nil || s.entry.Position.Line != t.Position.Line {
		s.entry = t
	}
	switch t.Type {
	case token.DocumentHeaderType, token.DocumentEndType:
		s.documents, s.levels = s.documents+1, s.levels[:1]
	case token.SequenceStartType, token.MappingStartType:
		s.levels = append(s.levels, level{list: t.Type == token.SequenceStartType, path: s.top().path})
	case token.SequenceEndType, token.MappingEndType:
		if s.inBrackets() {
			s.levels = s.levels[:len(s.levels)-1]
		}
	case token.CollectEntryType:
		if !s.top().list {
			s.top().keys++
		}
	case token.SequenceEntryType:
		s.startEntry(t, t.Position.Column, 0)
		s.entry = nil
	case token.MappingKeyType:
		s.startEntry(t, t.Position.Column, 0)
	case token.MappingValueType:
		keyLength := 0
		if t.Prev != nil {
			keyLength = len(t.Prev.Value)
		}
		s.startEntry(t, s.entry.Position.Column, keyLength)
	}
}

// startEntry takes the sign that makes a list's item or a mapping's key.
func (s *shape) startEntry(sign *token.Token, column, keyLength int) {
	list := sign.Type == token.SequenceEntryType
	if !s.inBrackets() {
		// A list may stand in the same column as its key.
		for s.top().column > column || s.top().column == column && s.top().list && !list {
			s.levels = s.levels[:len(s.levels)-1]
		}
		if s.top().column < column || s.top().list != list {
			s.levels = append(s.levels, level{column: column, list: list})
		}
		if !list {
			s.top().keys++
		}
	}
	s.top().path = s.levels[len(s.levels)-2].path + keyLength
	if hasNoValue(sign, column) {
		s.empties++
	}
}

func hasNoValue(sign *token.Token, column int) bool {
	next := sign.Next
	for next != nil && next.Type == token.CommentType {
		next = next.Next
	}
	switch {
	case next == nil || next.Type == token.CollectEntryType || next.Type == token.MappingEndType:
		return true
	case next.Position.Line == sign.Position.Line:
		return false
	case next.Type == token.SequenceEntryType && sign.Type != token.SequenceEntryType:
		return next.Position.Column < column
	}
	return next.Position.Column <= column
}

func (s *shape) problem() string {
	switch {
	case len(s.levels)-1 > MaxDepth:
		return fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth)
	case s.top().path > MaxKey:
		return fmt.Sprintf("this key, with those above it, is longer than the limit of %d characters", MaxKey)
	case s.top().keys > maxKeysInGroup:
		return fmt.Sprintf("one mapping has more than the limit of %d keys", maxKeysInGroup)
	case s.empties > maxEmptyValues:
		return fmt.Sprintf("the file has more than the limit of %d empty values", maxEmptyValues)
	case s.documents > maxDocuments:
		return fmt.Sprintf("the file has more than the limit of %d documents", maxDocuments)
	}
	return ""
}
