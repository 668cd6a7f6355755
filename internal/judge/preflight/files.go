package preflight

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Given is what settings files do not say.
type Given struct {
	// Profiles are Spring's active ones, in place of those that the files activate.
	Profiles []string
	// Environment resolves placeholders.
	Environment func(name string) (string, bool)
	Stdin       io.Reader

	// Instances is how many of each service run, and Surge the share on top during a rollout.
	Instances  int
	Surge      float64
	IdleCutoff time.Duration
	Database   *report.Database
}

// maxPools is more than one database serves.
const maxPools = 5000

// Files checks the pools in some sources, each a path, "-" or a connection string.
func Files(sources []string, given Given) (report.Checkup, error) {
	files := make([]*file, len(sources))
	for i, source := range sources {
		var err error
		if files[i], err = open(source, i+1, given.Stdin); err != nil {
			return report.Checkup{}, hideAfterDSN(err, sources[:i])
		}
	}
	general := &pool{}
	pools, err := poolsIn(files, given, general)
	if err != nil {
		return report.Checkup{}, err
	}
	if len(pools) > maxPools {
		return report.Checkup{}, fmt.Errorf("there are more pools than the limit of %s", words.Number(maxPools))
	}
	for _, p := range pools {
		p.checkFloor()
		p.checkIdleCutoff(given.IdleCutoff)
	}
	budgets := checkAsFleet(pools, given, general)
	return checkupOf(pools, budgets, general), nil
}

// hideAfterDSN does not name a missing file that may be the rest of a password, which the shell cut at a space.
func hideAfterDSN(err error, earlier []string) error {
	isDSN := func(source string) bool { _, found := dsnIn(source); return found }
	if errors.Is(err, fs.ErrNotExist) && slices.ContainsFunc(earlier, isDSN) {
		return fmt.Errorf("source %d: there is no such file; put quotes around a connection string that has spaces", len(earlier)+1)
	}
	return err
}

func poolsIn(files []*file, given Given, general *pool) (pools []*pool, err error) {
	var variables document
	for _, f := range files {
		if f.syntax == syntaxEnv {
			variables = append(variables, f.documents[0]...)
		}
	}
	outer := scope{environment: given.Environment}.with(variables)
	for _, a := range applicationsOf(files) {
		first := a.files[0]
		found, err := a.pools(given.Profiles, outer, general)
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

func (a *application) pools(profiles []string, outer scope, general *pool) ([]*pool, error) {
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
		return []*pool{p}, err
	}
	entries, in := a.settle(profiles, outer, general)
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
func pgxPoolsIn(entries document, in scope) (pools []*pool, err error) {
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
