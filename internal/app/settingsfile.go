package app

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"github.com/prometheus/common/config"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a settings file. A thousand targets with auth take a fifth of the first.
const (
	maxSettingsBytes = 1 << 20
	maxSettingsDepth = 32
)

// ReadSettings reads and checks a settings file. Its errors give the line, but
// never quote it, since it may hold a password.
func ReadSettings(path string) (Settings, error) {
	text, err := readText(path)
	if err != nil {
		return Settings{}, err
	}
	settings, err := parseSettings(text, filepath.Dir(path))
	if problem, ok := errors.AsType[yaml.Error](err); ok {
		return Settings{}, fmt.Errorf("%s:%d: %s", path, problem.GetToken().Position.Line, wordProblem(problem))
	} else if err != nil {
		return Settings{}, fmt.Errorf("%s: %w", path, err)
	}
	return settings, nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSettingsBytes+1))
	if len(text) > maxSettingsBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxSettingsBytes>>20)
	}
	return text, err
}

// parseDocument returns the one YAML document in text, or nil if it is empty.
func parseDocument(text []byte) (ast.Node, error) {
	tokens := lexer.Tokenize(strings.ReplaceAll(string(text), "\r\n", "\n"))
	if err := checkNesting(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, err
	}
	var body ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil {
			continue
		}
		if body != nil {
			return nil, problemAt(doc.Body, "a second YAML document starts here; the settings are one document")
		}
		body = doc.Body
	}
	if body == nil {
		return nil, nil
	}
	return body, checkAliases(body)
}

func parseSettings(text []byte, dir string) (settings Settings, err error) {
	body, err := parseDocument(text)
	if err != nil || body == nil {
		return Settings{}, err
	}
	if err := yaml.NodeToValue(body, &settings, yaml.Strict()); err != nil {
		return Settings{}, err
	}
	settings.findFilesIn(dir)
	err = settings.check()
	if problem, ok := errors.AsType[*settingError](err); ok {
		return Settings{}, problem.locate(body)
	}
	return settings, err
}

// findFilesIn makes the paths of certificates and password files relative to dir.
func (s *Settings) findFilesIn(dir string) {
	s.WebConfig = config.JoinDir(dir, s.WebConfig)
	for i := range s.Pools {
		s.Pools[i].KneeFile = config.JoinDir(dir, s.Pools[i].KneeFile)
	}
	for i := range s.Targets {
		s.Targets[i].HTTP.SetDirectory(dir)
	}
	for i := range s.FileSD {
		s.FileSD[i].HTTP.SetDirectory(dir)
		for j, pattern := range s.FileSD[i].Files {
			s.FileSD[i].Files[j] = config.JoinDir(dir, pattern)
		}
	}
	s.Prometheus.HTTP.SetDirectory(dir)
	for i := range s.Alertmanagers {
		s.Alertmanagers[i].HTTP.SetDirectory(dir)
	}
}

func checkNesting(tokens token.Tokens) error {
	depth := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		if depth > maxSettingsDepth || t.Type == token.SequenceEntryType && t.Position.Column > 8*maxSettingsDepth {
			return &yaml.SyntaxError{Token: t, Message: fmt.Sprintf("nested deeper than the limit of %d levels", maxSettingsDepth)}
		}
	}
	return nil
}

// checkAliases refuses an alias inside an anchor, which is how a small file expands without bound.
func checkAliases(body ast.Node) error {
	for _, anchor := range ast.Filter(ast.AnchorType, body) {
		if inner := ast.Filter(ast.AliasType, anchor); len(inner) > 0 {
			return problemAt(inner[0], "an alias inside an anchor can expand without bound; write the value out")
		}
	}
	return nil
}

func problemAt(node ast.Node, format string, args ...any) error {
	return &yaml.SyntaxError{Token: node.GetToken(), Message: fmt.Sprintf(format, args...)}
}

var unknownField = regexp.MustCompile(`^unknown field "([\w .-]{1,40})"$`)

// wordProblem replaces the decoder's talk of Go types.
func wordProblem(problem yaml.Error) string {
	switch p := problem.(type) {
	case *yaml.UnknownFieldError:
		name := "this"
		if match := unknownField.FindStringSubmatch(p.Message); match != nil {
			name = strconv.Quote(match[1])
		}
		return name + " is not a setting here; names are in lower case, and docs/settings.md lists them"
	case *yaml.TypeError:
		if p.DstType.String() == "time.Duration" {
			return "this duration has no unit; write it like 5s"
		}
		return fmt.Sprintf("a %s is expected here", p.DstType.Kind())
	default:
		return problem.GetMessage()
	}
}

// UnmarshalYAML reads a duration such as 250ms or 5s.
func (d *Duration) UnmarshalYAML(node ast.Node) error {
	text := node.GetToken().Value
	name := node.GetPath()[strings.LastIndex(node.GetPath(), ".")+1:]
	parsed, err := time.ParseDuration(text)
	if _, notNumber := strconv.ParseFloat(text, 64); err != nil && notNumber == nil {
		return problemAt(node, "%s %q has no unit; write %ss", name, text, text)
	}
	if err != nil || parsed < 0 {
		return problemAt(node, "%s %q is not a duration; write it like 250ms, 5s or 30m", name, text)
	}
	*d = Duration(parsed)
	return nil
}

// UnmarshalYAML reads a target, or just its URL.
func (t *TargetSettings) UnmarshalYAML(unmarshal func(any) error) error {
	if unmarshal(&t.URL) == nil {
		return nil
	}
	type plain TargetSettings
	return unmarshal((*plain)(t))
}

// UnmarshalYAML reads a database, or just its DSN.
func (d *DatabaseSettings) UnmarshalYAML(unmarshal func(any) error) error {
	if unmarshal(&d.DSN) == nil {
		return nil
	}
	type plain DatabaseSettings
	return unmarshal((*plain)(d))
}
