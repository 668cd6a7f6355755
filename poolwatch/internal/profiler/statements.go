package profiler

import (
	"hash/maphash"
	"maps"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/redact"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

const (
	// statementBytes is as much as PostgreSQL lists by default, so that the two texts agree.
	statementBytes = 1023
	// keptStatementBytes bounds those used within frame.ProfileKept. Further ones go without their text.
	keptStatementBytes = 160 << 10
	// statementOverhead is what one takes beside its text.
	statementOverhead = 96
	maxQueries        = 1024
)

// statements turns queries into statements without literals. It keeps no query.
type statements struct {
	server frame.ServerKind
	seed   maphash.Seed
	// ofQuery is by a hash of the query.
	ofQuery map[uint64]frame.ID
	// texts is replaced and never changed, since readers share it.
	texts    map[frame.ID]string
	lastUsed map[frame.ID]meter.Instant
	bytes    int
}

func newStatements(server frame.ServerKind) statements {
	return statements{
		server: server, seed: maphash.MakeSeed(),
		ofQuery: map[uint64]frame.ID{}, texts: map[frame.ID]string{}, lastUsed: map[frame.ID]meter.Instant{},
	}
}

// idOf reports false for a new query once the allowance of those is spent.
func (s *statements) idOf(query string, allowance *int, now meter.Instant) (frame.ID, bool) {
	query = query[:min(len(query), statementBytes)]
	key := maphash.String(s.seed, query)
	if id, known := s.ofQuery[key]; known || query == "" {
		return id, true
	}
	if *allowance == 0 {
		return 0, false
	}
	*allowance--
	if len(s.ofQuery) >= maxQueries {
		clear(s.ofQuery)
	}
	s.ofQuery[key] = s.add(redact.Literals(query, s.server), now)
	return s.ofQuery[key], true
}

func (s *statements) add(text string, now meter.Instant) frame.ID {
	id := frame.IDOf(text)
	if _, known := s.texts[id]; known || id == 0 {
		return id
	}
	if s.bytes+len(text)+statementOverhead > keptStatementBytes {
		return 0
	}
	s.bytes += len(text) + statementOverhead
	s.texts = maps.Clone(s.texts)
	s.texts[id], s.lastUsed[id] = text, now
	return id
}

// use notes that a profile has the statement. It returns 0 for one that has been forgotten.
func (s *statements) use(id frame.ID, now meter.Instant) frame.ID {
	if _, known := s.lastUsed[id]; !known {
		return 0
	}
	s.lastUsed[id] = now
	return id
}

func (s *statements) forget(now meter.Instant) {
	maps.DeleteFunc(s.lastUsed, func(_ frame.ID, at meter.Instant) bool { return now.Since(at) > frame.ProfileKept })
	if len(s.lastUsed) == len(s.texts) {
		return
	}
	texts := map[frame.ID]string{}
	s.bytes = 0
	for id := range s.lastUsed {
		texts[id] = s.texts[id]
		s.bytes += len(texts[id]) + statementOverhead
	}
	s.texts = texts
	clear(s.ofQuery)
}
