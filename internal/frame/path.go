package frame

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// OtherPaths is the title of the paths that did not fit in a profile, and of those with neither route nor stack.
const OtherPaths = "other"

// Path is one way in which a program comes to take a connection. In a profile from
// the database's view, Route is the session's role and application, and there is no stack.
type Path struct {
	Route string `json:"route,omitempty"`
	Stack Stack  `json:"stack,omitempty"`
}

// ID leaves out the files, whose folders differ from one build to the next.
func (p Path) ID() ID {
	var text strings.Builder
	text.WriteString(p.Route)
	for _, site := range p.Stack {
		fmt.Fprintf(&text, "\n%s:%d", site.Function, site.Line)
	}
	return IDOf(text.String())
}

// Titles names paths by what sets each apart from the others.
type Titles struct {
	// callers has a branch for each function that calls the chain of functions which leads here.
	callers map[string]*Titles
}

// Titles returns the titles of the paths.
func (n Names) Titles() *Titles {
	t := &Titles{}
	for _, p := range n.Paths {
		t.Add(p.Stack)
	}
	return t
}

// Add makes one more stack known.
func (t *Titles) Add(stack Stack) {
	for _, site := range stack.Own() {
		if t.callers == nil {
			t.callers = map[string]*Titles{}
		}
		if t.callers[site.Function] == nil {
			t.callers[site.Function] = &Titles{}
		}
		t = t.callers[site.Function]
	}
}

// Of returns the path's route or, if it has none, the function of its Site.
func (t *Titles) Of(p Path) string {
	if p.Route != "" || len(p.Stack) == 0 {
		return cmp.Or(p.Route, OtherPaths)
	}
	return path.Base(t.Site(p.Stack).Function)
}

// Site returns the first line from which on a stack shares its functions with no other.
// So a helper that several paths go through is never the one.
func (t *Titles) Site(stack Stack) Site {
	own := stack.Own()
	found := own.Site()
	for _, site := range own {
		if t == nil {
			break
		}
		if len(t.callers) > 1 {
			found = site
		}
		t = t.callers[site.Function]
	}
	return found
}

// standardPackages are those of Go that run a program's functions for it.
var standardPackages = []string{"net/http.", "net/http/", "sync.", "time.", "context.", "reflect.", "testing."}

// Own leaves out the standard library's functions, unless there are no others.
func (s Stack) Own() Stack {
	own := slices.DeleteFunc(slices.Clone(s), func(site Site) bool {
		return slices.ContainsFunc(standardPackages, func(prefix string) bool { return strings.HasPrefix(site.Function, prefix) })
	})
	if len(own) == 0 {
		return s
	}
	return own
}
