package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

// Every part of a password has a mark, which nothing else that is printed has.
var marks = regexp.MustCompile(`(?i)zqjx|wvkz`)

// anyPassword has too few signs in a row, and too few digits, to spell an IP address.
var anyPassword = rapid.Custom(func(t *rapid.T) string {
	sign := rapid.OneOf(rapid.RuneFrom([]rune(`@@//::??##%%&&==,,  '"\$+;[]()<>{}*!é€😀`+"\t\n")), rapid.Rune().Filter(func(r rune) bool { return r != 0 }))
	password := rapid.SampledFrom([]string{"", "123", "Zqjx"}).Draw(t, "start")
	for range rapid.IntRange(1, 3).Draw(t, "parts") {
		password += rapid.StringOfN(sign, 1, 2, -1).Draw(t, "signs") + rapid.SampledFrom([]string{"zqjx", "wvkz"}).Draw(t, "mark")
	}
	return password + rapid.StringOfN(sign, 0, 1, -1).Draw(t, "end")
})

// passwordsInEachPlace are drawn anew for each form in each place.
const passwordsInEachPlace = 6

// form is one way to write an address.
type form struct {
	pattern string // with PASSWORD and SERVER
	speak   protocol
	// escape writes a password as the form's syntax wants it.
	escape func(string) string
	// isSyntax matches a password that, written as it is, is another one's escaped spelling.
	isSyntax *regexp.Regexp
	// leadsTo is the server that an address would be used for, or "" if it is refused.
	leadsTo func(string) string
}

var (
	percentEscape = regexp.MustCompile(`%[[:xdigit:]]{2}`)
	keywordSyntax = regexp.MustCompile(`^[\s\v']|[\s\v\\]$|\\[\s\\']`)
	never         = regexp.MustCompile(`[^\s\S]`)

	httpURL      = form{"http://monitor:PASSWORD@SERVER/app", speakHTTP, percentEncoded, percentEscape, targetOf}
	consoleURL   = form{"pgbouncer://monitor:PASSWORD@SERVER", speakPostgres, percentEncoded, percentEscape, targetOf}
	postgresURL  = form{"postgres://monitor:PASSWORD@SERVER/shop", speakPostgres, percentEncoded, percentEscape, postgresOf}
	postgresArgs = form{"postgres://SERVER/shop?password=PASSWORD&user=monitor", speakPostgres, percentEncoded, percentEscape, postgresOf}
	keywords     = form{"host=HOST port=PORT password=PASSWORD user=monitor", speakPostgres, singleQuoted, keywordSyntax, postgresOf}
	mysqlURL     = form{"mysql://monitor:PASSWORD@SERVER/shop?allowCleartextPasswords=true", speakMySQL, percentEncoded, percentEscape, mysqlOf}
	mysqlDSN     = form{"monitor:PASSWORD@tcp(SERVER)/shop?allowCleartextPasswords=true", speakMySQL, strings.Clone, never, mysqlOf}
	redisURL     = form{"redis://:PASSWORD@SERVER/0", speakRedis, percentEncoded, percentEscape, redisOf}
	clusterURL   = form{"redis+cluster://monitor:PASSWORD@SERVER", speakRedis, percentEncoded, percentEscape, redisOf}
	jdbcURL      = form{"jdbc:postgresql://SERVER/shop?user=monitor&password=PASSWORD", speakPostgres, percentEncoded, never, postgresOf}
)

func percentEncoded(password string) string {
	return strings.ReplaceAll(url.QueryEscape(password), "+", "%20")
}

func singleQuoted(password string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(password) + "'"
}

func targetOf(text string) string {
	if u, err := address.Target(text); err == nil {
		return u.Host
	}
	return ""
}

func postgresOf(text string) string {
	if config, err := address.Postgres(text); err == nil {
		return fmt.Sprint(config.ConnConfig.Host, ":", config.ConnConfig.Port)
	}
	return ""
}

func mysqlOf(text string) string {
	if config, err := address.MySQL(text); err == nil {
		return config.Addr
	}
	return ""
}

func redisOf(text string) string {
	switch single, cluster, err := address.Redis(text); {
	case err != nil:
		return ""
	case cluster != nil:
		return strings.Join(cluster.Addrs, ",")
	default:
		return single.Addr
	}
}

func (f form) write(password, server string) string {
	host, port, _ := net.SplitHostPort(server)
	return strings.NewReplacer("PASSWORD", password, "SERVER", server, "HOST", host, "PORT", port).Replace(f.pattern)
}

// place is a command line with ADDRESS in it, or in its settings, its file of targets or a variable.
type place struct {
	line, settings, variable string
	forms                    []form
	// refuses is set where no password belongs.
	refuses bool
}

var (
	postgresForms = []form{postgresURL, postgresArgs, keywords}
	databaseForms = []form{postgresURL, postgresArgs, keywords, mysqlURL, mysqlDSN}
	everyForm     = []form{httpURL, postgresURL, keywords, mysqlDSN, redisURL, jdbcURL}

	places = []place{
		{line: "serve --target ADDRESS", forms: []form{httpURL, consoleURL}},
		{line: "serve --database ADDRESS", forms: databaseForms},
		{line: "serve --prometheus ADDRESS", forms: []form{httpURL}},
		{line: "serve --alertmanager ADDRESS --target ADDRESS", forms: []form{httpURL}},
		{line: "serve --config SETTINGS", settings: "targets: [ADDRESS]", forms: []form{httpURL, consoleURL}},
		{line: "serve --config SETTINGS", settings: "databases:\n- dsn: ADDRESS", forms: []form{postgresURL, mysqlDSN}},
		{line: "serve --config SETTINGS", settings: "prometheus: ADDRESS", forms: []form{httpURL}},
		{line: "serve --config SETTINGS", settings: "alertmanagers: [ADDRESS]\ntargets:\n- url: ADDRESS", forms: []form{httpURL}},
		{line: "serve --config SETTINGS", settings: "file_sd: [{files: [targets.json]}]", forms: []form{httpURL}},
		{line: "serve --config SETTINGS", settings: "targets: [{url: 'http://SERVER/a', http_config: {proxy_url: ADDRESS}}]", forms: []form{httpURL}},
		{line: "status ADDRESS", forms: []form{httpURL, consoleURL}},
		{line: "advise ADDRESS", forms: []form{httpURL}},
		{line: "check ADDRESS", forms: []form{httpURL}},
		{line: "check dbname=shop --database ADDRESS", forms: databaseForms},
		{line: "knee --script SCRIPT --database ADDRESS", forms: postgresForms},
		{line: "seckill audit --product 7 --database ADDRESS", forms: postgresForms},
		{line: "seckill serve --listen 127.0.0.1:0 --database ADDRESS", forms: []form{postgresURL}},
		{line: "seckill audit --product 7 --database DSN --redis ADDRESS", forms: []form{redisURL, clusterURL}},
		{line: "seckill load --product 7 --buyers 1 --url ADDRESS", forms: []form{httpURL}},
		{line: "knee --script SCRIPT", variable: "POOLWATCH_DATABASE", forms: []form{postgresURL}},
		{line: "seckill load --product 7 --buyers 1", variable: "POOLWATCH_URL", forms: []form{httpURL}},

		{line: "serve --database ADDRESS", forms: []form{jdbcURL}, refuses: true},
		{line: "seckill audit --product 7 --database ADDRESS", forms: []form{jdbcURL, mysqlDSN, redisURL}, refuses: true},
		{line: "serve --external-url ADDRESS", forms: []form{httpURL}, refuses: true},
		{line: "rules --external-url ADDRESS", forms: []form{httpURL}, refuses: true},
		{line: "serve --config SETTINGS", settings: "external_url: ADDRESS", forms: []form{httpURL}, refuses: true},
		{line: "serve --config SETTINGS", settings: "pools: [{database: ADDRESS}]", forms: databaseForms, refuses: true},
		{line: "status ADDRESS", forms: databaseForms, refuses: true},
		{line: "advise ADDRESS", forms: databaseForms, refuses: true},
		{line: "check ADDRESS", forms: []form{mysqlURL, mysqlDSN, jdbcURL}, refuses: true},
		{line: "ADDRESS", forms: everyForm, refuses: true},
		{line: "serve ADDRESS", forms: everyForm, refuses: true},
		{line: "serve --databse=ADDRESS", forms: everyForm, refuses: true},
		{line: "serve --ADDRESS", forms: everyForm, refuses: true},
		{line: "serve --config ADDRESS", forms: everyForm, refuses: true},
		{line: "serve --history-max-age ADDRESS", forms: everyForm, refuses: true},
		{line: "check - --idle-cutoff ADDRESS", forms: everyForm, refuses: true},
		{line: "advise incident.json --format ADDRESS", forms: everyForm, refuses: true},
		{line: "replay ADDRESS", forms: everyForm, refuses: true},
		{line: "check -", variable: "POOLWATCH_INSTANCES", forms: everyForm, refuses: true},
	}
)

// trial gives one password to one place, as it is or escaped.
type trial struct {
	place
	form
	password string
	escaped  bool
	dsn      string
}

func TestAnyPasswordIsUsedRightlyOrRefusedAndNeverShown(t *testing.T) {
	forbidLookups(t)
	dsn := localtest.Database(t)
	var alone, together []trial
	for _, p := range places {
		for _, f := range p.forms {
			passwords := []string{"zqjx@wvkz", "123/Zqjx"}
			for range passwordsInEachPlace {
				passwords = append(passwords, anyPassword.Example(len(alone)+len(together)+len(passwords)))
			}
			for i, password := range passwords {
				c := trial{p, f, password, i%3 == 2 || f.isSyntax.MatchString(password), dsn}
				if p.variable != "" {
					alone = append(alone, c)
				} else {
					together = append(together, c)
				}
			}
		}
	}
	for _, c := range alone {
		t.Run(c.variable, c.run)
	}
	// Most of a trial is a wait for a failure to be shown.
	var trials errgroup.Group
	trials.SetLimit(24)
	for _, c := range together {
		trials.Go(func() error { t.Run(c.line, c.run); return nil })
	}
	_ = trials.Wait()
}

// forbidLookups fails the test on any look-up of a name, and lets none leave the process.
func forbidLookups(t *testing.T) {
	before := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = before })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		t.Error("a name was looked up")
		return nil, errors.New("this test looks up no names")
	}}
}

func (c trial) run(t *testing.T) {
	server, written := startLoginServer(t, c.speak), c.password
	if c.escaped {
		written = c.escape(c.password)
	}
	text, dir := c.write(written, server.addr), t.TempDir()
	if to := c.leadsTo(text); to != "" && to != server.addr {
		t.Fatalf("%q would be sent to %s", text, to)
	}
	said := c.say(t, c.arguments(t, text, server.addr, dir))
	passwords, rest := server.received()
	refused := len(passwords) == 0
	switch {
	case slices.ContainsFunc(passwords, func(p string) bool { return p != c.password }):
		t.Errorf("%q sent %q", text, passwords)
	case refused && c.escaped && !c.refuses, !refused && c.refuses:
		t.Errorf("%q sent %q, and gave\n%.2000s", text, passwords, said)
	case refused && !c.refuses && !cure.MatchString(said):
		t.Errorf("%q is refused without a cure:\n%.2000s", text, said)
	}
	stored, _ := filepath.Glob(filepath.Join(dir, "data", "*"))
	for _, path := range stored {
		content, _ := os.ReadFile(path)
		rest += string(content)
	}
	if at := marks.FindStringIndex(said + rest); at != nil {
		t.Errorf("%q shows in %q", text, (said + rest)[max(0, at[0]-200):at[1]])
	}
}

var cure = regexp.MustCompile(`percent-encode|single quotes`)

func (c trial) arguments(t *testing.T, text, server, dir string) []string {
	quoted, _ := json.Marshal(text)
	inFiles := strings.NewReplacer("ADDRESS", string(quoted), "SERVER", server)
	for name, content := range map[string]string{"settings.yml": c.settings, "targets.json": `[{"targets": [ADDRESS]}]`, "script.sql": "SELECT 1;"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(inFiles.Replace(content)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if c.variable != "" {
		t.Setenv(c.variable, text)
	}
	fill := strings.NewReplacer("ADDRESS", text, "DSN", c.dsn, "SETTINGS", filepath.Join(dir, "settings.yml"), "SCRIPT", filepath.Join(dir, "script.sql"))
	args := strings.Fields(c.line)
	for i := range args {
		args[i] = fill.Replace(args[i])
	}
	if args[0] == "serve" {
		args = append(args, "--listen", "127.0.0.1:0", "--data", filepath.Join(dir, "data"))
	}
	return args
}

// transcript may be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// say returns all that a command prints and, if it starts a dashboard, that shows once its login has failed.
func (c trial) say(t *testing.T, args []string) string {
	var printed transcript
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		run(ctx, args, &printed, &printed)
		stop()
	}()
	localtest.Eventually(t, "an end or a dashboard", func() bool { return ctx.Err() != nil || listening.MatchString(printed.String()) })
	var shown string
	if match := listening.FindStringSubmatch(printed.String()); match != nil {
		d := &dashboard{tb: t, url: match[1]}
		if strings.Contains(c.line+c.settings, "alertmanager") {
			d.await("/alerts", "answered 418")
		} else {
			d.await("/targets", refusal+"|percent-encode")
		}
		for _, path := range []string{"/", "/targets", "/database", "/alerts", "/metrics", "/api/v1/pools", "/api/v1/alerts", "/api/v1/check"} {
			_, body := d.get(path)
			shown += body
		}
	}
	stop()
	<-ended
	return printed.String() + shown
}

func TestCheckPassesNoPasswordThatPgxWouldMisread(t *testing.T) {
	passed := 0
	for seed := range 600 {
		f, password := postgresForms[seed%len(postgresForms)], anyPassword.Example(seed)
		written, escaped := password, seed%4 == 0 || f.isSyntax.MatchString(password)
		if escaped {
			written = f.escape(password)
		}
		text := f.write(written, "db:5432")
		var printed bytes.Buffer
		passes := run(t.Context(), []string{"check", text}, &printed, &printed) == exitFine
		config, err := pgconn.ParseConfig(text)
		readRightly := err == nil && config.Password == password && config.Host == "db"
		if passes && !readRightly || escaped && !passes || marks.Match(printed.Bytes()) {
			t.Errorf("%q gives\n%s", text, &printed)
		}
		if passes && !escaped {
			passed++
		}
	}
	if passed == 0 {
		t.Error("no password passed as it is")
	}
}
