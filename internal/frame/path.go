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

// Titles names paths by what sets each apart from the others. The zero value knows no other.
type Titles struct {
	// callers has the functions that call each function, and callees those that each line calls.
	callers map[string]choice
	callees map[Site]choice
	// chains has the callers of each chain of functions that ends in an acquire.
	chains map[ID]choice
}

// choice says whether more than one function has been seen in some place.
type choice struct {
	first   string
	several bool
}

func (c choice) with(function string) choice {
	return choice{cmp.Or(c.first, function), c.several || c.first != "" && c.first != function}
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
	if t.callers == nil {
		t.callers, t.callees, t.chains = map[string]choice{}, map[Site]choice{}, map[ID]choice{}
	}
	var chain ID
	own := stack.Own()
	for i := 1; i < len(own); i++ {
		callee, caller := own[i-1].Function, own[i]
		chain = chain.then(callee)
		t.callers[callee], t.chains[chain] = t.callers[callee].with(caller.Function), t.chains[chain].with(caller.Function)
		t.callees[caller] = t.callees[caller].with(callee)
	}
}

func (chain ID) then(function string) ID { return chain*31 + IDOf(function) }

// Of returns the path's route or, if it has none, the function of its Site.
func (t *Titles) Of(p Path) string {
	if p.Route != "" || len(p.Stack) == 0 {
		return cmp.Or(p.Route, OtherPaths)
	}
	return path.Base(t.Site(p.Stack).Function)
}

// Site returns the line that a stack goes by: that of its handler, which is what a router or
// net/http calls. Where there is none, or it is only a closure, it is the
// first line beyond the helpers that other paths use too. So a data layer is nobody's culprit.
func (t *Titles) Site(stack Stack) Site {
	own := stack.Own()
	var chain ID
	var apart int
	for i, site := range own {
		chain = chain.then(site.Function)
		if t.chains[chain].several {
			apart = min(i+1, len(own)-1)
		}
	}
	found := apart
	for i := apart; i < len(own); i++ {
		if i > 0 && t.callers[own[i-1].Function].several {
			found = i
		}
		routed := i+1 < len(own) && t.callees[own[i+1]].several
		if !routed && !stack.servesHTTP(own[i]) {
			continue
		}
		if !strings.Contains(own[i].Function, ".func") {
			found = i
		}
		break
	}
	return own[found:].Site()
}

func (s Stack) servesHTTP(site Site) bool {
	i := slices.Index(s, site)
	return i+1 < len(s) && strings.HasPrefix(s[i+1].Function, "net/http.")
}

// standardPackages are those of Go that run a program's functions for it.
var standardPackages = []string{"net/http.", "net/http/", "sync.", "time.", "context.", "reflect.", "testing."}

func (s Site) isStandard() bool {
	return slices.ContainsFunc(standardPackages, func(prefix string) bool { return strings.HasPrefix(s.Function, prefix) })
}

// Own leaves out the standard library's functions, unless there are no others.
func (s Stack) Own() Stack {
	own := slices.DeleteFunc(slices.Clone(s), Site.isStandard)
	if len(own) == 0 {
		return s
	}
	return own
}
