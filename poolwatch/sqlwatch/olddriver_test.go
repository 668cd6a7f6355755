package sqlwatch_test

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"testing"
	"time"

	"github.com/lib/pq"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
)

// oldDriver is lib/pq with no optional interface but a converter, which takes a Duration.
type (
	oldDriver struct{}
	oldConn   struct{ driver.Conn }
	oldStmt   struct{ driver.Stmt }
)

func init() { sql.Register("old", oldDriver{}) }

func (oldDriver) Open(dsn string) (driver.Conn, error) {
	c, err := pq.Driver{}.Open(dsn)
	return oldConn{c}, err
}

func (c oldConn) Prepare(query string) (driver.Stmt, error) {
	s, err := c.Conn.Prepare(query)
	return oldStmt{s}, err
}

func (s oldStmt) ColumnConverter(int) driver.ValueConverter { return s }
func (oldStmt) ConvertValue(v any) (driver.Value, error)    { return fmt.Sprint(v), nil }

func TestADriverWithoutTheOptionalInterfacesWorksAsItDoesAlone(t *testing.T) {
	w, db := open(t, "old", localtest.Database(t))
	var text string
	if err := db.QueryRow("SELECT $1::text", []time.Duration{time.Second}).Scan(&text); err != nil || text != "[1s]" {
		t.Errorf("its converter gave %q: %v", text, err)
	}
	if _, err := db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true}); err == nil {
		t.Error("it began a read-only transaction, which it cannot")
	}
	tx, err := db.Begin()
	if err != nil {
		t.Fatal(err)
	}
	exec(t, tx, "SELECT 1")
	if err := tx.Commit(); err != nil {
		t.Fatal(err)
	}
	if f := watchtest.Settled(t, w).Sum; f.Released != 3 || f.Opened.Sum() != 1 || f.Idle.Last != 1 {
		t.Errorf("frames = %+v", f)
	}
}
