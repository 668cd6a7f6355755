package textfile

import (
	"fmt"
	"regexp"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
)

// ParseYAML returns the bodies of the documents that have one. Aliases are left for the caller to bound.
func ParseYAML(text string) ([]ast.Node, error) {
	tokens := lexer.Tokenize(text)
	if err := checkShape(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, err
	}
	var bodies []ast.Node
	for _, doc := range file.Docs {
		if doc.Body != nil {
			bodies = append(bodies, doc.Body)
		}
	}
	return bodies, nil
}

// ParseDocument returns the one document in text, with its aliases expanded, or nil if it is empty.
func ParseDocument(text string) (ast.Node, error) {
	bodies, err := ParseYAML(text)
	switch {
	case err != nil || len(bodies) == 0:
		return nil, err
	case len(bodies) > 1:
		return nil, ProblemAt(bodies[1], "a second YAML document starts here; the settings are one document")
	}
	body := bodies[0]
	if err := (&aliases{anchors: map[string]anchored{}}).expand(&body, false); err != nil {
		return nil, err
	}
	separateEntries(body)
	return body, nil
}

// ProblemAt returns a yaml.Error at a node's line. Its words must quote nothing that may be a secret.
func ProblemAt(node ast.Node, format string, args ...any) error {
	return ownProblem{&yaml.SyntaxError{Token: node.GetToken(), Message: fmt.Sprintf(format, args...)}}
}

type ownProblem struct{ *yaml.SyntaxError }

var quotedText = regexp.MustCompile(`(?s)\s?(".*"|'.{3,}')`)

// Problem is the parser's message without the text that it quotes, which may be a password.
func Problem(err yaml.Error) string {
	if own, ok := err.(ownProblem); ok {
		return own.Message
	}
	return quotedText.ReplaceAllString(err.GetMessage(), "")
}
