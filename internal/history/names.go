package history

import (
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// nameKind says what a row of the names table is the text of.
type nameKind int

const (
	namePath nameKind = iota
	nameStack
	nameStatement
)

type nameKey struct {
	kind nameKind
	id   frame.ID
}

// putNames stores the names that profiles use. A name in steady use is written once an hour.
func (r *recorder) putNames(db *transaction, names frame.Names, profiles []frame.Profile) {
	if len(profiles) == 0 {
		return
	}
	hour := stepStart(profiles[len(profiles)-1].End, time.Hour).Unix()
	due := func(kind nameKind, id frame.ID) bool { return r.named[nameKey{kind, id}] < hour }
	put := func(kind nameKind, id frame.ID, text any, stack frame.ID) {
		db.exec("put name", kind, int64(id), text, int64(stack), hour)
		r.named[nameKey{kind, id}] = hour
	}
	unwritten := frame.Names{Paths: maps.Clone(names.Paths), Statements: maps.Clone(names.Statements)}
	maps.DeleteFunc(unwritten.Paths, func(id frame.ID, _ frame.Path) bool { return !due(namePath, id) })
	maps.DeleteFunc(unwritten.Statements, func(id frame.ID, _ string) bool { return !due(nameStatement, id) })
	if unwritten.IsZero() {
		return // Searching the profiles costs far more.
	}
	used := unwritten.UsedBy(profiles, nil)
	for id, path := range used.Paths {
		stack := frame.Path{Stack: path.Stack}.ID()
		put(namePath, id, path.Route, stack)
		if stack != 0 && due(nameStack, stack) {
			put(nameStack, stack, compress(db.toJSON(path.Stack)), 0)
		}
	}
	for id, statement := range used.Statements {
		put(nameStatement, id, statement, 0)
	}
}

// expireNames deletes the names that no slot from oldest on can have.
func (r *recorder) expireNames(db *transaction, oldest, now time.Time) {
	// This reads the whole table, so it is done once for each hour.
	unused := stepStart(oldest, time.Hour)
	if unused.After(r.namesExpired) {
		db.exec("expire names", unused.Unix())
		r.namesExpired = unused
	}
	hour := stepStart(now, time.Hour).Unix()
	maps.DeleteFunc(r.named, func(_ nameKey, used int64) bool { return used < hour })
}

// idSet has IDs as SQLite keeps them.
type idSet map[int64]bool

// readNames returns the names that profiles use.
func readNames(db *transaction, profiles []frame.Profile) frame.Names {
	if len(profiles) == 0 {
		return frame.Names{}
	}
	paths, stacks, statements := idSet{}, idSet{}, idSet{}
	for _, p := range profiles {
		for _, row := range p.Rows {
			paths[int64(row.Path)], statements[int64(row.Statement)] = true, true
		}
		for _, use := range p.Paths {
			paths[int64(use.Path)] = true
		}
	}
	var id, stack int64
	var text []byte
	each := func(kind nameKind, ids idSet, row func()) {
		db.each("read names", []any{kind, string(db.toJSON(slices.Sorted(maps.Keys(ids))))}, []any{&id, &text, &stack}, row)
	}
	names := frame.Names{Paths: map[frame.ID]frame.Path{}, Statements: map[frame.ID]string{}}
	pathsOfStack := map[int64][]frame.ID{}
	each(nameStatement, statements, func() { names.Statements[frame.ID(id)] = string(text) })
	each(namePath, paths, func() {
		names.Paths[frame.ID(id)] = frame.Path{Route: string(text)}
		stacks[stack], pathsOfStack[stack] = true, append(pathsOfStack[stack], frame.ID(id))
	})
	each(nameStack, stacks, func() {
		sites := fromJSON[frame.Stack](db, decompress(db, text))
		for _, path := range pathsOfStack[id] {
			names.Paths[path] = frame.Path{Route: names.Paths[path].Route, Stack: sites}
		}
	})
	return names
}
