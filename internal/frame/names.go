package frame

import (
	"hash/fnv"
	"maps"
)

// ID stands for a path or a statement in a profile. It is a hash of the text, so the
// profiles of all instances merge. 0 is the paths that did not fit, or no statement.
type ID uint64

// idBits is few enough for every reader of JSON to take an ID as a number.
const idBits = 48

// IDOf returns a text's ID.
func IDOf(text string) ID {
	if text == "" {
		return 0
	}
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // A hash takes everything.
	sum := h.Sum64()
	return max(1, ID((sum^sum>>idBits)&(1<<idBits-1)))
}

// Names has the paths and statements that profiles refer to. Statements have no literals.
type Names struct {
	Paths      map[ID]Path   `json:"paths,omitempty"`
	Statements map[ID]string `json:"statements,omitempty"`
}

// Len counts the names.
func (n Names) Len() int { return len(n.Paths) + len(n.Statements) }

// IsZero reports whether there are none.
func (n Names) IsZero() bool { return n.Len() == 0 }

// With returns the names of both, and changes neither.
func (n Names) With(more Names) Names {
	return Names{union(n.Paths, more.Paths), union(n.Statements, more.Statements)}
}

// roomyNames is more than a probe has at one time.
const roomyNames = 2048

// Extended is With for the names of a series that goes on: once they are many, it drops those that the series no longer uses.
func (n Names) Extended(more Names, series []Profile) Names {
	both := n.With(more)
	if both.Len() > n.Len() && both.Len() > roomyNames {
		return both.UsedBy(series, nil)
	}
	return both
}

func union[V any](have, more map[ID]V) map[ID]V {
	if len(have) == 0 {
		return more
	}
	for id := range more {
		if _, known := have[id]; !known {
			both := maps.Clone(have)
			maps.Copy(both, more)
			return both
		}
	}
	return have
}

// UsedBy returns the names that profiles refer to, less those that earlier ones do.
func (n Names) UsedBy(profiles, earlier []Profile) Names {
	used := Names{map[ID]Path{}, map[ID]string{}}
	eachID(profiles, func(path, statement ID) {
		if p, known := n.Paths[path]; known {
			used.Paths[path] = p
		}
		if s, known := n.Statements[statement]; known {
			used.Statements[statement] = s
		}
	})
	eachID(earlier, func(path, statement ID) {
		delete(used.Paths, path)
		delete(used.Statements, statement)
	})
	return used
}

func eachID(profiles []Profile, visit func(path, statement ID)) {
	for i := range profiles {
		for _, row := range profiles[i].Rows {
			visit(row.Path, row.Statement)
		}
		for _, use := range profiles[i].Paths {
			visit(use.Path, 0)
		}
	}
}
