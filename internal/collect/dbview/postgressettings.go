package dbview

import (
	"context"
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

var (
	//go:embed sql/postgres_settings.sql
	postgresSettings string
	//go:embed sql/postgres_overrides.sql
	postgresOverrides string
	//go:embed sql/postgres_file_settings.sql
	postgresFileSettings string
	//go:embed sql/postgres_command_line.sql
	postgresCommandLine string
)

// writtenSettings are values as an operator writes them, by name.
type writtenSettings map[report.ServerSetting]string

// describeSettings finds the server's own values. A session shows only its own, so where the monitor's
// login overrides one, it takes the server's command line and files to tell, if the monitor may read those.
func (p *postgres) describeSettings(ctx context.Context, view *report.Database) error {
	own, defaults := writtenSettings{}, writtenSettings{}
	var masked []report.ServerSetting
	var readsFiles, readsCommandLine bool
	// No guard goes first, since it would override statement_timeout. This query takes no lock.
	var batch pgx.Batch
	batch.Queue(postgresSettings).Query(func(rows pgx.Rows) error {
		var name report.ServerSetting
		var value, builtIn string
		var overridden bool
		_, err := pgx.ForEachRow(rows, []any{&name, &value, &builtIn, &overridden, &readsFiles, &readsCommandLine}, func() error {
			if overridden {
				masked = append(masked, name)
				defaults[name] = builtIn
			} else {
				own[name] = value
			}
			return nil
		})
		return err
	})
	if err := p.send(ctx, &batch); err != nil {
		return err
	}
	configured := writtenSettings{}
	if len(masked) > 0 && readsFiles {
		if err := p.readConfiguration(ctx, configured, readsCommandLine); err != nil {
			return err
		}
	}
	view.Masked = nil
	for _, name := range masked {
		switch value, found := configured[name]; {
		case found:
			own[name] = value
		case readsFiles && readsCommandLine:
			own[name] = defaults[name]
		default:
			view.Masked = append(view.Masked, name)
		}
	}
	settings := own.parse()
	view.ReadOnly = view.Standby || settings.ReadOnly.Or(false)
	view.Timeouts = report.ServerTimeouts{
		IdleSession: settings.IdleSession.Or(0), IdleInTransaction: settings.IdleInTransaction.Or(0),
		Statement: settings.Statement.Or(0), Lock: settings.Lock.Or(0),
	}
	return nil
}

// readConfiguration lays the server's command line over its files.
func (p *postgres) readConfiguration(ctx context.Context, into writtenSettings, withCommandLine bool) error {
	collect := func(rows pgx.Rows) error {
		var name report.ServerSetting
		var value string
		_, err := pgx.ForEachRow(rows, []any{&name, &value}, func() error {
			into[name] = value
			return nil
		})
		return err
	}
	return p.ask(ctx, func(batch *pgx.Batch) {
		batch.Queue(postgresFileSettings).Query(collect)
		if withCommandLine {
			batch.Queue(postgresCommandLine).Query(collect)
		}
	})
}

func collectOverrides(rows pgx.Rows) (map[string]map[string]report.SessionSettings, error) {
	overrides := map[string]map[string]report.SessionSettings{}
	var role, database, value string
	var name report.ServerSetting
	_, err := pgx.ForEachRow(rows, []any{&role, &database, &name, &value}, func() error {
		if overrides[role] == nil {
			overrides[role] = map[string]report.SessionSettings{}
		}
		overrides[role][database] = writtenSettings{name: value}.parse().Over(overrides[role][database])
		return nil
	})
	return overrides, err
}

func (w writtenSettings) parse() report.SessionSettings {
	return report.SessionSettings{
		IdleSession: parseTimer(w[report.ServerIdleSession]), IdleInTransaction: parseTimer(w[report.ServerIdleInTransaction]),
		Statement: parseTimer(w[report.ServerStatement]), Lock: parseTimer(w[report.ServerLock]), ReadOnly: parseSwitch(w[report.ServerReadOnly]),
	}
}

var (
	timerSyntax = regexp.MustCompile(`^\s*(\S+?)\s*(us|ms|s|min|h|d)?\s*$`)
	timerUnits  = map[string]time.Duration{
		"": time.Millisecond, "us": time.Microsecond, "ms": time.Millisecond, "s": time.Second, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}
)

// parseTimer reads a timeout as PostgreSQL does: an integer in C's notation or a fraction, rounded to milliseconds.
func parseTimer(text string) frame.Maybe[time.Duration] {
	parts := timerSyntax.FindStringSubmatch(text)
	if parts == nil {
		return frame.Maybe[time.Duration]{}
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	if whole, wholeErr := strconv.ParseInt(parts[1], 0, 64); wholeErr == nil {
		number, err = float64(whole), nil
	}
	return frame.KnownIf(err == nil, time.Duration(number*float64(timerUnits[parts[2]])).Round(time.Millisecond))
}

// parseSwitch reads a boolean that PostgreSQL has accepted: on, true, yes or 1, their opposites, or the start of one.
func parseSwitch(text string) frame.Maybe[bool] {
	text = strings.ToLower(text)
	return frame.KnownIf(text != "", text == "on" || text == "1" || strings.HasPrefix(text, "t") || strings.HasPrefix(text, "y"))
}
