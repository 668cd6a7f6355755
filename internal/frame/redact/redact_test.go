package redact

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/poolwatch/poolwatch/internal/frame"
)

func TestRedactKeepsTheShapeAndDropsTheLiterals(t *testing.T) {
	const pg, my = frame.ServerPostgres, frame.ServerMySQL
	for _, c := range []struct {
		kind        frame.ServerKind
		query, want string
	}{
		{pg, "SELECT * FROM t1 WHERE a = 'it''s' AND b=-4.2e+7 AND c = $1", "SELECT * FROM t1 WHERE a = ? AND b=-? AND c = $1"},
		{pg, "ALTER ROLE x PASSWORD 'secret'", "ALTER ROLE x PASSWORD ?"},
		{pg, "SELECT $$secret$$, $x$ $$ secret $x$ FROM \"Odd 'name\"", "SELECT ?, … FROM \"Odd 'name\""},
		{pg, "SELECT /* a /* b */ secret */ x -- secret\r\n\tFROM y", "SELECT x FROM y"},
		{pg, `SELECT E'a\' secret', b`, "SELECT E?"},
		{pg, "SELECT '', b, 0xFF, 'cut sho", "SELECT ?, b, ?, …"},
		{pg, "SELECT a #> b FROM größe WHERE id IN (1, 2,3)", "SELECT a #> b FROM größe WHERE id IN (?, …)"},
		{my, "UPDATE `t 1` SET a = \"secret\" # secret\nWHERE b = 5--3", "UPDATE `t 1` SET a = ? WHERE b = ?--?"},

		{pg, `SET LOCAL app.email = "a@b"`, "SET LOCAL app.email = ?"},
		{pg, `BEGIN; set app.token TO abc, "d;e"; SELECT a`, "BEGIN; set app.token TO ?; SELECT a"},
		{pg, `SET session.user_id=abc`, "SET session.user_id=?"},
		{pg, `SET ROLE ann; SET SESSION AUTHORIZATION ann; SET TIME ZONE utc`, "SET ROLE ?; SET SESSION AUTHORIZATION ?; SET TIME ZONE ?"},
		{pg, `ALTER ROLE x IN DATABASE y SET "app".key TO abc`, `ALTER ROLE x IN DATABASE y SET "app".key TO ?`},
		{pg, `ALTER USER x PASSWORD my-secret`, "ALTER USER x PASSWORD ?"},
		{pg, `SELECT "a"."b" FROM a WHERE "c" = "secret" AND d IN ("a@b") AND e = "f"."g" OR "cut sho`, `SELECT "a"."b" FROM a WHERE "c" = ? AND d IN (?) AND e = "f"."g" OR ?`},
		{pg, "SET TRANSACTION READ ONLY; UPDATE t SET a = b; ALTER TABLE t SET SCHEMA s", "SET TRANSACTION READ ONLY; UPDATE t SET a = b; ALTER TABLE t SET SCHEMA s"},
		{pg, "select 1 as a€$b$, $b$secret$b$", "select ? as a€$b$, ?"},
		{pg, "select $€$secret$€$, a\u00a0$b$, $b$secret$b$", "select ?, a $b$, ?"},
		{pg, "select 1a$b$, $b$secret$b$", "select ?"},
		{pg, "select $-$$secret$$", "select $-?"},
		{pg, "select a -- b\r, 'c\nsecret'", "select a , ?"},
		{my, "select a -- b\rsecret\n, c", "select a , c"},
		{my, "SET @token = abc, sql_mode = `x`, @b := f(c)", "SET @token = ?, sql_mode = ?, @b := f(c)"},
		{my, "select /*+ SET_VAR(a='b') */ c, /*!50000 'd*/secret' */", "select c, ?"},
		{my, "select $a$, 'b$a$secret'", "select ?"},
	} {
		if got := Literals(c.query, c.kind); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.query, got, c.want)
		}
	}
}

func FuzzRedactHidesAnyString(f *testing.F) {
	f.Add("it's", "$$")
	f.Add(`\`, "*/ --")
	f.Fuzz(func(t *testing.T, before, after string) {
		literal := "'" + strings.ReplaceAll(before+"SECRET"+after, "'", "''") + "'"
		for _, kind := range []frame.ServerKind{frame.ServerPostgres, frame.ServerMySQL} {
			got := Literals("SELECT "+literal+", "+literal, kind)
			if strings.Contains(got, "SECRET") || !utf8.ValidString(Literals(before+after, kind)) {
				t.Fatalf("%s became %q", literal, got)
			}
		}
	})
}
