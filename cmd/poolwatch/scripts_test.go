package main

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

// TestMain puts this binary on the PATH as poolwatch.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"poolwatch": main}) }

func TestScripts(t *testing.T) {
	dsn := localtest.Database(t)
	testscript.Run(t, testscript.Params{
		Dir:   "testdata/scripts",
		Setup: func(env *testscript.Env) error { env.Setenv("DSN", dsn); return nil },
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is the script command "exits CODE ARGS…", which runs poolwatch.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if exit, failed := errors.AsType[*exec.ExitError](ts.Exec("poolwatch", args[1:]...)); failed {
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("it exited with %d", code)
	}
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	for _, command := range newParser(&commands{}).Model.Leaves(false) {
		if !strings.Contains(command.Detail, "  poolwatch "+pathOf(command)) {
			t.Errorf("%s has none", pathOf(command))
		}
	}
}

func pathOf(command *kong.Node) string {
	if command.Parent == nil {
		return ""
	}
	return strings.TrimSpace(pathOf(command.Parent) + " " + command.Name)
}
