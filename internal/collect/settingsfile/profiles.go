package settingsfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/internal/textfile"
)

var listIndex = regexp.MustCompile(`\[\d+\]$`)

// list returns the items of a key, whether it is a YAML list or has commas.
func (d document) list(key string, in scope) (items []string) {
	key = flat(key)
	for _, e := range d {
		if rest, found := strings.CutPrefix(flat(e.key), key); !found || rest != listIndex.FindString(rest) {
			continue
		}
		if !listIndex.MatchString(e.key) || strings.HasSuffix(e.key, "[0]") {
			items = nil
		}
		value, _ := in.resolve(e.value) // An unresolved profile activates nothing.
		for item := range strings.SplitSeq(value, ",") {
			if item := strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

// conditions are the profile expressions of which one must hold. Before Spring Boot 2.4 the key was spring.profiles.
func (d document) conditions(in scope) []string {
	return append(d.list("spring.config.activate.on-profile", in), d.list("spring.profiles", in)...)
}

const (
	// defaultProfile is active when no other is.
	defaultProfile = "default"
	// maxProfiles is far more than an application runs with.
	maxProfiles = 100
)

// activeProfiles returns the chosen profiles, or else those that base activates, with their groups.
func activeProfiles(base document, chosen []string, in scope) []string {
	// Each profile has its group looked up, so the other keys are passed over only once.
	base = slices.DeleteFunc(slices.Clone(base), func(e entry) bool { return !strings.HasPrefix(flat(e.key), "springprofiles") })
	if len(chosen) == 0 {
		chosen = base.list("spring.profiles.active", in)
	}
	active := append(base.list("spring.profiles.include", in), chosen...)
	if len(active) == 0 {
		active = []string{cmp.Or(strings.Join(base.list("spring.profiles.default", in), ""), defaultProfile)}
	}
	// The list grows as groups are read.
	for i := 0; i < len(active) && i < maxProfiles; i++ {
		for _, member := range base.list("spring.profiles.group."+active[i], in) {
			if len(active) < maxProfiles && !slices.Contains(active, member) {
				active = append(active, member)
			}
		}
	}
	return active[:min(len(active), maxProfiles)]
}

var conditionToken = regexp.MustCompile(`[()!&|]|[^()!&|\s]+`)

// condition is an expression such as "prod & !(eu | us)", in the middle of being evaluated.
type condition struct {
	tokens, active []string
}

func holds(expression string, active []string) bool {
	return (&condition{tokens: conditionToken.FindAllString(expression, -1), active: active}).chain(0)
}

func (c *condition) next() (token string) {
	if len(c.tokens) > 0 {
		token, c.tokens = c.tokens[0], c.tokens[1:]
	}
	return token
}

// chain reads to the end or to a closing bracket. Spring allows no mix of & and | without brackets.
func (c *condition) chain(depth int) bool {
	result := c.operand(depth)
	for {
		switch c.next() {
		case "&":
			result = c.operand(depth) && result
		case "|":
			result = c.operand(depth) || result
		default:
			return result
		}
	}
}

func (c *condition) operand(depth int) bool {
	switch token := c.next(); {
	case depth > textfile.MaxDepth:
		return false
	case token == "!":
		return !c.operand(depth + 1)
	case token == "(":
		return c.chain(depth + 1)
	default:
		return slices.Contains(c.active, token)
	}
}
