// Package settingsfile finds the pools in a service's settings: Spring's YAML and
// properties, env files, HikariCP's start-up dump, connection strings and pgbouncer.ini.
//
// Such files hold passwords. No message repeats a value unless it is a number, with or without a unit.
package settingsfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Options is what settings files do not say of themselves.
type Options struct {
	// Profiles are Spring's active ones, in place of those that the files activate.
	Profiles []string
	// Environment resolves placeholders.
	Environment func(name string) (string, bool)
	Stdin       io.Reader
}

// maxPools is more than one database serves.
const maxPools = 5000

// Read returns the pools in some sources, each a path, "-" or a connection string, and the problems of no one pool.
func Read(sources []string, options Options) ([]*driver.Pool, []report.Problem, error) {
	var files []*file
	for i, source := range sources {
		f, err := open(source, i+1, options.Stdin)
		if err != nil {
			return nil, nil, hideAfterDSN(err, sources[:i])
		}
		files = append(files, f)
	}
	var general driver.Pool
	pools, err := poolsIn(files, options, &general)
	if len(pools) > maxPools {
		return nil, nil, fmt.Errorf("there are more pools than the limit of %s", words.Number(maxPools))
	}
	return pools, general.Problems, err
}

// hideAfterDSN does not name a missing file that may be the rest of a password, which the shell cut at a space.
func hideAfterDSN(err error, earlier []string) error {
	isDSN := func(source string) bool { _, found := dsnIn(source); return found }
	if errors.Is(err, fs.ErrNotExist) && slices.ContainsFunc(earlier, isDSN) {
		return fmt.Errorf("source %d: there is no such file; put quotes around a connection string that has spaces", len(earlier)+1)
	}
	return err
}

func poolsIn(files []*file, options Options, general *driver.Pool) (pools []*driver.Pool, err error) {
	var variables document
	for _, f := range files {
		if f.syntax == syntaxEnv {
			variables = append(variables, f.documents[0]...)
		}
	}
	outer := scope{environment: options.Environment}.with(variables)
	for _, a := range applicationsOf(files) {
		first := a.files[0]
		found, err := a.pools(options.Profiles, outer, general)
		if err != nil {
			return nil, err
		}
		// An env file may be there only for another's placeholders.
		if len(found) == 0 && first.syntax != syntaxEnv {
			return nil, errNoPools(first)
		}
		pools = append(pools, found...)
	}
	if len(pools) == 0 {
		return nil, errNoPools(files[0])
	}
	return pools, nil
}

func errNoPools(f *file) error {
	switch text := strings.TrimSpace(f.text); {
	case text == "":
		return fmt.Errorf("%s is empty", f.name)
	case strings.HasPrefix(text, "<"):
		return fmt.Errorf("%s is HTML or XML, and not a settings file that check reads", f.name)
	}
	return fmt.Errorf("%s has no pool settings that apply: no Spring data source, HikariCP properties or start-up dump, "+
		"PostgreSQL connection string or pgbouncer.ini; if they are under a profile, give --profile", f.name)
}

func (a *application) pools(profiles []string, outer scope, general *driver.Pool) ([]*driver.Pool, error) {
	first := a.files[0]
	switch first.syntax {
	case syntaxDump:
		return readDump(first.name, first.text), nil
	case syntaxPgBouncer:
		return readPgBouncer(first.name, first.text, general), nil
	case syntaxConnectionStrings:
		return first.connectionStrings()
	case syntaxArgument:
		p, err := readPgx(first.text, report.Place{File: first.name})
		return []*driver.Pool{p}, err
	}
	entries, in := a.applyProfiles(profiles, outer, general)
	for _, f := range a.files {
		if f.problem != nil {
			return nil, f.problem
		}
	}
	if pools := hikariPoolsIn(entries, in, first.syntax == syntaxProperties); len(pools) > 0 {
		return pools, nil
	}
	return pgxPoolsIn(entries, in)
}

// pgxPoolsIn finds the connection strings among a Go service's settings.
func pgxPoolsIn(entries document, in scope) (pools []*driver.Pool, err error) {
	for _, e := range entries {
		resolved, _ := in.resolve(e.value) // A password's placeholder need not resolve.
		if dsn, found := dsnIn(cmp.Or(resolved, e.value)); found {
			p, err := readPgx(dsn, e.Place)
			if err != nil {
				return nil, err
			}
			pools = append(pools, p)
		}
	}
	return pools, nil
}
