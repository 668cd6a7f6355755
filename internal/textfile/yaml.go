package textfile

import (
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

var quotedText = regexp.MustCompile(`(?s)\s?(".*"|'.{3,}')`)

// Problem is the parser's message without the text that it quotes, which may be a password.
func Problem(err yaml.Error) string { return quotedText.ReplaceAllString(err.GetMessage(), "") }
