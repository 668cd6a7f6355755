package metrics

import "github.com/poolwatch/poolwatch/internal/frame"

const (
	// maxStacks bounds the memory of the titles. Later stacks are still told from these, though not from each other.
	maxStacks = 256
	// maxTitled is room for the paths of several profiles.
	maxTitled = 4 * frame.MaxProfilePaths
)

// routeNames gives each path its title. It forgets no stack, so a title changes only when a
// new stack shows its function to be shared, and never changes back as paths come and go.
type routeNames struct {
	titles frame.Titles
	stacks map[frame.ID]bool
	titled map[frame.ID]string
}

// learn makes the titles of a profile's paths known.
func (n *routeNames) learn(p *frame.Profile, names frame.Names) {
	if n.titled == nil {
		n.stacks, n.titled = map[frame.ID]bool{}, map[frame.ID]string{}
	}
	if len(n.titled) > maxTitled {
		clear(n.titled)
	}
	for _, row := range p.Rows {
		n.learnStack(row.Path, names)
	}
	for _, use := range p.Paths {
		n.learnStack(use.Path, names)
	}
}

func (n *routeNames) learnStack(id frame.ID, names frame.Names) {
	if _, titled := n.titled[id]; titled || len(n.stacks) == maxStacks {
		return
	}
	stack := names.Paths[id].Stack
	if key := (frame.Path{Stack: stack}).ID(); key != 0 && !n.stacks[key] {
		n.stacks[key] = true
		n.titles.Add(stack)
		clear(n.titled)
	}
}

// of returns the title of a path in the profile that was last learnt.
func (n *routeNames) of(id frame.ID, names frame.Names) string {
	if title, titled := n.titled[id]; titled {
		return title
	}
	path, known := names.Paths[id]
	if !known {
		return frame.OtherPaths
	}
	// Two names that differ only in invalid bytes would be one series twice, which fails the scrape.
	n.titled[id] = frame.FitName(n.titles.Of(path))
	return n.titled[id]
}
