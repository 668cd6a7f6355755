// Command poolwatch watches connection pools, says what hurts, why and what to
// set, and runs the flash sale that comes with it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/poolwatch/poolwatch/internal/lab/rehearse"
)

// The exit codes.
const (
	exitFine      = 0
	exitProblem   = 1 // the command ran, and found a problem
	exitCannotRun = 2
)

// errProblem is what a command returns after it has printed the problem that it found.
var errProblem = errors.New("found a problem")

// problemUnless is the error of a command that has printed its result, and may have failed to.
func problemUnless(fine bool, printing error) error {
	if printing == nil && !fine {
		return errProblem
	}
	return printing
}

type commands struct {
	Demo     demoCommand     `cmd:"" help:"Show it all on this machine: private servers, a flash sale, buyers and the dashboard."`
	Serve    serveCommand    `cmd:"" help:"Run the dashboard."`
	Check    checkCommand    `cmd:"" help:"Before an event: what some settings really mean and what is wrong with them, or a go or no-go on a live fleet."`
	Status   statusCommand   `cmd:"" help:"Print the pools in a target or a saved metrics page, once."`
	Advise   adviseCommand   `cmd:"" help:"Print what to set, from a dashboard or an incident file."`
	Compare  compareCommand  `cmd:"" help:"Print what changed between two incident or recording files."`
	Knee     kneeCommand     `cmd:"" help:"Measure throughput and latency against concurrency, for your own transaction."`
	Rehearse rehearseCommand `cmd:"" help:"Bring one cause about on private servers, and try the advice on it."`
	Seckill  seckillCommand  `cmd:"" help:"Run and manage the flash sale."`
	Replay   replayCommand   `cmd:"" help:"Show an incident file in the dashboard, offline."`
	Password passwordCommand `cmd:"" help:"Print the password that a dashboard made for itself."`
	Grafana  grafanaCommand  `cmd:"" help:"Write the Grafana dashboards."`
	Rules    rulesCommand    `cmd:"" help:"Print the alerts as Prometheus rules."`

	JSON    bool             `help:"Print results as JSON."`
	Version kong.VersionFlag `help:"Print the version." env:"-"`
}

func main() {
	rehearse.ExitIfApplication()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var cli commands
	parser := newParser(&cli, kong.Writers(stdout, stderr), kong.BindTo(ctx, (*context.Context)(nil)))
	command, err := parser.Parse(args)
	if err != nil {
		parser.Errorf("%s\nSee %s --help", wordMistake(err), commandMeant(err))
		return exitCannotRun
	}
	if err := checkNoStrayPassword(command); err != nil {
		parser.Errorf("%s", err)
		return exitCannotRun
	}
	err = command.Run(&output{stdout: stdout, stderr: stderr, log: slog.New(slog.NewTextHandler(stderr, nil)), json: cli.JSON})
	switch {
	case err == nil:
		return exitFine
	case errors.Is(err, errProblem):
		return exitProblem
	default:
		parser.Errorf("%s", err)
		return exitCannotRun
	}
}

func commandMeant(err error) string {
	if command := commandOf(err); command != nil {
		return command.FullPath()
	}
	return "poolwatch"
}

// typedAFlagBut looks at the command line alone: variables that were exported for serve are no mistake.
func typedAFlagBut(line *kong.Context, allowed string) bool {
	return slices.ContainsFunc(line.Path, func(p *kong.Path) bool {
		return p.Flag != nil && !p.Resolved && p.Flag.Name != allowed && p.Flag.Name != "json"
	})
}

func newParser(cli *commands, options ...kong.Option) *kong.Kong {
	return kong.Must(cli, append(options,
		kong.Name("poolwatch"),
		kong.Description("Watch connection pools: whether it hurts, why, and what to set."),
		kong.DefaultEnvars("POOLWATCH"),
		kong.ValueMapper(&cli.Serve.Target, addressList),
		kong.ValueMapper(&cli.Serve.Alertmanager, addressList),
		kong.ValueMapper(&cli.Seckill.Load.URL, addressList),
		kong.Vars{"version": version(), "drills": rehearse.Names(), "formats": formatNames()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
	)...)
}

func version() string {
	info, _ := debug.ReadBuildInfo()
	return fmt.Sprintf("poolwatch %s, %s", info.Main.Version, info.GoVersion)
}
