package seckill_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

// run checks a command's exit code, and that its output has each of the phrases.
func (r *rig) run(line string, exit int, phrases ...string) string {
	r.Helper()
	cmd := r.command(strings.Fields(line)...)
	out, _ := cmd.CombinedOutput()
	text := strings.Join(strings.Fields(string(out)), " ")
	if cmd.ProcessState.ExitCode() != exit {
		r.Errorf("%s: %v, want %d\n%s", line, cmd.ProcessState, exit, out)
	}
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			r.Errorf("%s: no %q in\n%s", line, phrase, out)
		}
	}
	return text
}

func TestASaleFromTheCommandLine(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.run("open --stock 10", 0, "is open, with 10 units")
	r.run("open --stock 10", 0, "nothing changed")
	r.run("open --stock 11", 2, "never reset")
	allow := r.refuseOrders()
	url := r.spawn().url()
	r.run("load --buyers 2 --prefix bad --persist --url "+url, 1, "FAILED 2")
	r.run("load --buyers 50 --rate 500 --url "+url, 0, "COMPLETED 8", "SOLD_OUT 42")
	r.run("dead-letters list", 0, "bad1", "bad2", "23514")
	r.run("audit", 0, "dead letters 2", "ordered 8", "The books balance")
	r.run("audit --redis=", 2, "give the Redis")

	allow()
	r.run("dead-letters refund --user bad1", 0, "bad1", "refunded")
	r.run("dead-letters retry --json", 0, `"userId": "bad2"`)
	r.run("dead-letters list --json", 0, `"deadLetters": []`)
	r.awaitBooks("the retry", func(b seckill.Books) bool { return b.Ordered == 9 })

	r.ok(r.rdb.HSet(t.Context(), r.key("state"), "left", 0).Err())
	r.run("audit", 1, "do not balance", "1 unit")
	r.run("audit --repair", 0, "on sale 1", "The books balance")
	r.run("close", 0, "has ended")
	var books seckill.Books
	r.ok(json.Unmarshal([]byte(r.run("audit --json", 0)), &books))
	if !books.Ended || books.Ordered != 9 {
		t.Errorf("the books are %+v", books)
	}
}

func TestAWrongFlagIsNamedAndNoPasswordShown(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	gone := r.redis.Addr()
	r.ok(r.redis.Stop())
	r.redisURL = ""
	const serve = "serve --listen 127.0.0.1:0 "
	for line, says := range map[string]string{
		serve + "--mode queue":                                      "needs --redis",
		serve + "--permits 0":                                       "--permits",
		serve + "--permits 2 --no-gate":                             "choose one",
		serve + "--commit-wait 1h":                                  "10s at most",
		serve + "--user-header a:b":                                 "not a header",
		serve + "--redis redis://:hunter2@" + gone:                  "reach Redis",
		serve + "--redis redis://:hunter2@%zz":                      "--redis must look like",
		serve + "--database " + r.dsn + "&pool_size=3":              "pool_size is not a pool setting",
		serve + "--database " + r.dsn + "&pool_max_conns=many":      "pool_max_conns",
		serve + "--redis redis://:1/hunter2@" + gone:                "--redis must look like",
		"serve --listen nowhere":                                    "--listen",
		"audit --database postgres://a:hunter2@" + gone:             "reach PostgreSQL",
		"audit --database postgres://a:hunter2@" + gone + ":x/shop": "--database must be",
		"audit":                         "no such product",
		"open --stock 0":                "stock must be from 1",
		"open --stock 1 --ends-at noon": "--ends-at",
		"open --stock 1 --ends-at 2001-01-01T00:00:00Z": "has passed",
		"load --buyers 1 --url " + gone:                 "must look like",
		"load --buyers 1 --url http://" + gone:          "connection refused",
	} {
		if strings.Contains(r.run(line, 2, says), "hunter2") {
			t.Errorf("%s shows the password", line)
		}
	}
}

func TestTheAdminListenerHasTheFeedTheMetricsAndTheControls(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(1)
	sale := r.spawn("--admin-listen", "127.0.0.1:0", "--control-token", "open-sesame")
	admin := sale.logged("admin")
	r.buy(sale.instance, "ann")
	fetch := func(method, url, token string) (int, string) {
		request := must(http.NewRequest(method, url, strings.NewReader(`{"controls": []}`)))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := client.Do(request)
		r.ok(err)
		defer response.Body.Close()
		return response.StatusCode, string(must(io.ReadAll(response.Body)))
	}
	for _, route := range []string{"/metrics", "/poolwatch/feed"} {
		for _, name := range []string{`"orders"`, `"stock"`, "permits", `"queue"`} {
			localtest.Eventually(t, name+" in "+route, func() bool { _, body := fetch("GET", admin+route, ""); return strings.Contains(body, name) })
		}
		if code, _ := fetch("GET", sale.url()+route, ""); code != http.StatusNotFound {
			t.Errorf("buyers get %d from %s", code, route)
		}
	}
	right, _ := fetch("PUT", admin+"/poolwatch/controls", "open-sesame")
	wrong, _ := fetch("PUT", admin+"/poolwatch/controls", "guess")
	if right >= 300 || wrong != http.StatusUnauthorized {
		t.Errorf("controls answer %d to the token and %d to another", right, wrong)
	}
}

func TestOffLoopbackTheSaleMustBeToldWhoTheBuyerIs(t *testing.T) {
	t.Parallel()
	r := syncRig(t)
	// With no database the program ends after this check, and serves nobody.
	const serve = "serve --database= --listen "
	for _, listen := range []string{":0", "0.0.0.0:0"} {
		r.run(serve+listen, 2, "is not loopback", "--user-header", "--trust-user-id")
		r.run(serve+listen+" --trust-user-id", 2, "--database")
		r.run(serve+listen+" --user-header X-User", 2, "--database")
	}
	r.run(serve+"localhost:0", 2, "--database")
	r.run(serve+":0 --user-header X-User --trust-user-id", 2, "choose one")
}
