package textfile

import (
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// maxAliasedMiB lets each of the most targets refer to a certificate.
const maxAliasedMiB = 16

// anchored is what an alias stands for.
type anchored struct {
	value ast.Node
	bytes int
}

// aliases puts in the place of each alias what it stands for, within limits.
type aliases struct {
	anchors map[string]anchored
	bytes   int
}

func (a *aliases) expand(node *ast.Node, inAnchor bool) error {
	var children []*ast.Node
	switch n := (*node).(type) {
	case *ast.AnchorNode:
		*node = n.Value
		a.anchors[n.Name.GetToken().Value] = anchored{n.Value, len(n.String())}
		return a.expand(node, true)
	case *ast.AliasNode:
		return a.replace(node, n, inAnchor)
	case *ast.TagNode:
		children = append(children, &n.Value)
	case *ast.MappingNode:
		for _, pair := range n.Values {
			children = append(children, &pair.Value)
		}
	case *ast.SequenceNode:
		for i := range n.Values {
			children = append(children, &n.Values[i])
		}
	}
	for _, child := range children {
		if err := a.expand(child, inAnchor); err != nil {
			return err
		}
	}
	return nil
}

func (a *aliases) replace(node *ast.Node, alias *ast.AliasNode, inAnchor bool) error {
	anchor, found := a.anchors[alias.Value.GetToken().Value]
	a.bytes += anchor.bytes
	switch {
	case !found:
		return ProblemAt(alias, "this alias has no anchor; put quotes around a value that starts with *")
	case inAnchor:
		return ProblemAt(alias, "an alias inside an anchor can expand without bound; write the value out")
	case a.bytes > maxAliasedMiB<<20:
		return ProblemAt(alias, "the aliases stand for more than the limit of %d MiB", maxAliasedMiB)
	}
	*node = anchor.value
	return nil
}

// separateEntries unlinks each list entry's tokens from those before. For each number that it
// reads, the decoder goes over all the tokens linked to it. It needs none from elsewhere once aliases are expanded.
func separateEntries(body ast.Node) {
	for t := body.GetToken(); t != nil; t = t.Next {
		startsEntry := t.Type == token.SequenceEntryType || t.Type == token.CollectEntryType
		if startsEntry && t.Prev != nil {
			t.Prev.Next, t.Prev = nil, nil
		}
	}
}
