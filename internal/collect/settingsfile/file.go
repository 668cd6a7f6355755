package settingsfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/textfile"
)

// maxFileMiB leaves room for a start-up log.
const maxFileMiB = 16

// syntax is how a file is written. Of two files with the same standing, Spring prefers the later syntax.
type syntax int

const (
	syntaxYAML syntax = iota
	syntaxProperties
	syntaxEnv
	syntaxDump
	syntaxPgBouncer
	syntaxConnectionStrings
	// syntaxArgument is one connection string, given in place of a file.
	syntaxArgument
)

// file is one source.
type file struct {
	name, text string
	syntax     syntax
	documents  []document
	// siblings are the profiles' files beside a Spring application's main one.
	siblings []*file
	// problem is why it cannot be read. A sibling's matters only if its profile is active.
	problem error
}

// entry is one key and its value, from a file of any syntax.
type entry struct {
	key, value string
	// variable is set for an environment variable, in which dots and dashes are both underscores.
	variable bool
	report.Place
}

// document is a part of a file that applies whole, or not at all.
type document []entry

// flat also leaves out the dots, so that a variable and a property compare equal.
func flat(key string) string { return strings.ReplaceAll(driver.Relaxed(key), ".", "") }

// open reads the nth source: a path, "-" or a connection string.
func open(source string, n int, stdin io.Reader) (*file, error) {
	if source == "-" {
		text, err := textfile.Read("stdin", stdin, maxFileMiB)
		return parse("stdin", text), err
	}
	if dsn, isDSN := dsnIn(source); isDSN {
		return &file{name: fmt.Sprintf("connection string %d", n), text: dsn, syntax: syntaxArgument}, nil
	}
	text, err := textfile.ReadFile(source, maxFileMiB)
	if err != nil {
		return nil, fmt.Errorf("source %d: %w", n, address.WithoutPath(err))
	}
	f := parse(source, text)
	if springFile.MatchString(filepath.Base(source)) && f.profile() == "" {
		f.siblings, err = profileFilesIn(filepath.Dir(source))
	}
	return f, err
}

func profileFilesIn(dir string) (files []*file, err error) {
	listing, err := os.ReadDir(dir)
	for _, item := range listing {
		if f := (&file{name: filepath.Join(dir, item.Name())}); f.profile() != "" {
			f.text, f.problem = textfile.ReadFile(f.name, maxFileMiB)
			if f.problem == nil {
				f = parse(f.name, f.text)
			}
			files = append(files, f)
		}
	}
	return files, err
}

func parse(name, text string) *file {
	// Text that was copied from a web page or a chat has these for spaces.
	text = strings.ReplaceAll(text, "\u00a0", " ")
	f := &file{name: name, text: text, syntax: syntaxOf(name, text)}
	switch f.syntax {
	case syntaxYAML:
		f.documents, f.problem = readYAML(name, text)
	case syntaxProperties:
		f.documents, f.problem = readProperties(name, text)
	case syntaxEnv:
		f.documents = []document{readEnv(name, text)}
	}
	return f
}

var (
	yamlLine     = regexp.MustCompile(`(?m)^[\w.-]+:[ \t]*(#.*)?\n(\s*#.*\n)*\s*[ \t]+(- |[\w.-]+:( |$))|\A\s*\{`)
	variableLine = regexp.MustCompile(`(?im)^\s*(export\s|env\s|set\s)?\s*([a-z]\w*_\w+|dsn)\s*=`)
	commentLine  = regexp.MustCompile(`^(#|//|;|--)`)
	propertyLine = regexp.MustCompile(`(?im)^\s*([\w-]+(\.[\w-]+)+|jdbcUrl|maximumPoolSize|minimumIdle)\s*[=:]`)
)

// syntaxOf goes by the text where that is unmistakable, then by the name, and then by what the lines look like.
func syntaxOf(name, text string) syntax {
	switch extension := strings.ToLower(filepath.Ext(name)); {
	case isPgBouncer.MatchString(text):
		return syntaxPgBouncer
	case isDump.MatchString(text):
		return syntaxDump
	case extension == ".yml" || extension == ".yaml":
		return syntaxYAML
	case extension == ".properties":
		return syntaxProperties
	case extension == ".env":
		return syntaxEnv
	case yamlLine.MatchString(text):
		return syntaxYAML
	case propertyLine.MatchString(text):
		return syntaxProperties
	case variableLine.MatchString(text) && !keywordDSN.MatchString(text):
		return syntaxEnv
	}
	return syntaxConnectionStrings
}

// connectionStrings returns a pool for each line that has one, and is no comment.
func (f *file) connectionStrings() (pools []*driver.Pool, err error) {
	for i, line := range strings.Split(f.text, "\n") {
		line = strings.TrimSpace(line)
		dsn, found := dsnInLine(line)
		if !found || commentLine.MatchString(line) {
			continue
		}
		p, err := readPgx(dsn, report.Place{File: f.name, Line: i + 1})
		if err != nil {
			return nil, err
		}
		pools = append(pools, p)
	}
	return pools, nil
}
