package settingsfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/textfile"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	maxYAMLBytes = 1 << 20
	// maxYAMLNodes bounds what aliases expand to. A large application has a few thousand nodes.
	maxYAMLNodes = 200_000
)

// mavenToken is filled in by the build, and is no YAML before that.
var mavenToken = regexp.MustCompile(`(?m)([:-] +)@([\w.-]+)@`)

// readYAML flattens each document to dotted keys. A list's items share its key, with an index.
func readYAML(name, text string) ([]document, error) {
	if len(text) > maxYAMLBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB for YAML", name, maxYAMLBytes>>20)
	}
	bodies, err := textfile.ParseYAML(mavenToken.ReplaceAllString(text, "$1$${$2}"))
	f := flattener{file: name, anchors: map[string]ast.Node{}}
	var documents []document
	for i := 0; err == nil && i < len(bodies); i++ {
		f.entries = nil
		err = f.walk("", bodies[i], bodies[i], 0)
		documents = append(documents, f.entries)
	}
	if problem, ok := errors.AsType[yaml.Error](err); ok {
		return nil, fmt.Errorf("%s:%d: %s", name, problem.GetToken().Position.Line, wordYAMLProblem(textfile.Problem(problem)))
	}
	return documents, err
}

func wordYAMLProblem(message string) string {
	switch {
	case strings.Contains(message, "limit"):
		return message
	case strings.Contains(message, "already defined"):
		return "this key is given twice, which Spring refuses; merge the two"
	case strings.Contains(message, "\t") || strings.Contains(message, "tab"):
		return "a tab is used to indent; YAML takes only spaces"
	}
	return "this is not YAML (" + message + "); check the indentation and the quotes, and start any other text with #"
}

type flattener struct {
	file    string
	anchors map[string]ast.Node
	nodes   int
	entries document
}

// walk adds the entries under key. Each is placed at the node that names it.
func (f *flattener) walk(key string, node, named ast.Node, depth int) error {
	f.nodes++
	if f.nodes > maxYAMLNodes || depth > 2*textfile.MaxDepth || len(key) > textfile.MaxKey {
		return &yaml.SyntaxError{Token: named.GetToken(), Message: fmt.Sprintf(
			"with its aliases expanded, the file passes the limit of %s values, %d levels or %s characters in a key",
			words.Number(maxYAMLNodes), textfile.MaxDepth, words.Number(textfile.MaxKey))}
	}
	switch n := node.(type) {
	case *ast.AnchorNode:
		f.anchors[n.Name.GetToken().Value] = n.Value
		return f.walk(key, n.Value, named, depth+1)
	case *ast.AliasNode:
		anchored, ok := f.anchors[n.Value.GetToken().Value]
		if !ok {
			return &yaml.SyntaxError{Token: n.GetToken(), Message: "an alias has no anchor"}
		}
		return f.walk(key, anchored, named, depth+1)
	case *ast.TagNode:
		return f.walk(key, n.Value, named, depth+1)
	case *ast.MappingNode:
		return f.walkMapping(key, n.Values, depth)
	case *ast.SequenceNode:
		for i, item := range n.Values {
			if err := f.walk(key+"["+strconv.Itoa(i)+"]", item, item, depth+1); err != nil {
				return err
			}
		}
	case *ast.LiteralNode:
		f.add(key, strings.TrimSpace(n.Value.Value), named)
	case *ast.NullNode:
		f.add(key, "", named)
	case ast.ScalarNode:
		f.add(key, n.GetToken().Value, named)
	}
	return nil
}

func (f *flattener) walkMapping(prefix string, pairs []*ast.MappingValueNode, depth int) error {
	// What is merged in comes first, so that the mapping's own keys win.
	for _, pair := range pairs {
		if !pair.Key.IsMergeKey() {
			continue
		}
		merged := []ast.Node{pair.Value}
		if list, ok := pair.Value.(*ast.SequenceNode); ok {
			merged = list.Values
		}
		for i := len(merged) - 1; i >= 0; i-- {
			if err := f.walk(prefix, merged[i], pair.Key, depth+1); err != nil {
				return err
			}
		}
	}
	for _, pair := range pairs {
		if !pair.Key.IsMergeKey() {
			key := strings.TrimPrefix(prefix+"."+pair.Key.GetToken().Value, ".")
			if err := f.walk(key, pair.Value, pair.Key, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// Kubernetes lists variables as name and value; Compose as a mapping, or as NAME=value.
var (
	kubernetesValue = regexp.MustCompile(`\.env\[\d+\]\.value$`)
	composeItem     = regexp.MustCompile(`\.environment\[\d+\]$`)
	variableKey     = regexp.MustCompile(`(?:\.environment|^data|^env)\.([A-Z]\w*)$`)
)

func (f *flattener) add(key, value string, named ast.Node) {
	e := entry{key: key, value: value, Place: report.Place{File: f.file, Line: named.GetToken().Position.Line}}
	last := len(f.entries) - 1
	followsName := last >= 0 && f.entries[last].key == strings.TrimSuffix(key, "value")+"name"
	if followsName && kubernetesValue.MatchString(key) {
		e.key, e.variable = f.entries[last].value, true
	} else if composeItem.MatchString(key) {
		e.key, e.value, e.variable = strings.Cut(value, "=")
	} else if match := variableKey.FindStringSubmatch(key); match != nil {
		e.key, e.variable = match[1], true
	}
	f.entries = append(f.entries, e)
}
