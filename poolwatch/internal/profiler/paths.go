package profiler

import (
	"maps"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

// The limits are on what was used within frame.ProfileKept. A path beyond
// maxRouted goes by its stack alone, and one beyond maxStacks by its route alone.
const (
	maxRouted       = 512
	maxStacks       = 384
	maxFingerprints = 2048
)

// Path is one route and stack, with its use since the last cut.
type Path struct {
	frame.Path
	use frame.PathUse
	// held and waited are the parts of holds and waits that lie after the last cut.
	held, waited time.Duration
	lastUsed     meter.Instant

	// mix belongs to whoever holds Profiler.sampling.
	mix mix
}

// stack is a call stack, and its paths by route.
type stack struct {
	sites    frame.Stack
	unrouted *Path
	routed   map[string]*Path
}

// Path returns the caller's, given what Here returned to that same function.
func (p *Profiler) Path(here Fingerprint, route string) *Path {
	s := p.fingerprints[here]
	if s == nil {
		s = p.stackAt(here)
	}
	if route == "" {
		return s.unrouted
	}
	if path := s.routed[route]; path != nil {
		return path
	}
	if p.routed >= maxRouted {
		return s.unrouted
	}
	if s.routed == nil {
		s.routed = map[string]*Path{}
	}
	route = strings.Clone(route) // It may be a slice of something large.
	s.routed[route] = p.newPath(frame.Path{Route: route, Stack: s.sites})
	p.routed++
	return s.routed[route]
}

func (p *Profiler) stackAt(here Fingerprint) *stack {
	var sites frame.Stack
	if here != 0 {
		sites = readStack()
	}
	if len(p.fingerprints) >= maxFingerprints {
		clear(p.fingerprints)
	}
	p.fingerprints[here] = p.stackOf(sites)
	return p.fingerprints[here]
}

func (p *Profiler) stackOf(sites frame.Stack) *stack {
	id := frame.Path{Stack: sites}.ID()
	if p.stacks[id] == nil && len(p.stacks) >= maxStacks {
		id, sites = 0, nil
	}
	if p.stacks[id] == nil {
		p.stacks[id] = &stack{sites: sites, unrouted: p.newPath(frame.Path{Stack: sites})}
	}
	return p.stacks[id]
}

// Knows reports whether a caller has lately come with that stack.
func (p *Profiler) Knows(sites frame.Stack) bool {
	return p.stacks[frame.Path{Stack: sites}.ID()] != nil
}

// PathAt is for a caller of whom only the stack is known. It has a route if only one comes that way.
func (p *Profiler) PathAt(sites frame.Stack) *Path {
	s := p.stackOf(sites)
	if len(s.routed) == 1 {
		for _, path := range s.routed {
			return path
		}
	}
	return s.unrouted
}

func (p *Profiler) newPath(of frame.Path) *Path {
	p.pathNames = nil
	return &Path{Path: of, use: frame.PathUse{Path: of.ID()}, lastUsed: p.lastCut}
}

func (p *Profiler) eachPath(visit func(*Path)) {
	for _, s := range p.stacks {
		visit(s.unrouted)
		for _, path := range s.routed {
			visit(path)
		}
	}
}

// forgetPaths drops those that no kept profile has. One with a holder or a waiter is in every profile.
func (p *Profiler) forgetPaths() {
	unused := func(path *Path) bool { return p.lastCut.Since(path.lastUsed) > frame.ProfileKept }
	stacks, routed := len(p.stacks), 0
	maps.DeleteFunc(p.stacks, func(_ frame.ID, s *stack) bool {
		maps.DeleteFunc(s.routed, func(_ string, path *Path) bool { return unused(path) })
		routed += len(s.routed)
		if len(s.routed) == 0 {
			s.routed = nil // A map keeps the room that it once needed.
		}
		return s.routed == nil && unused(s.unrouted)
	})
	if len(p.stacks) < stacks || routed < p.routed {
		p.routed, p.pathNames = routed, nil
		clear(p.fingerprints)
	}
}
