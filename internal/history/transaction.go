package history

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"strings"

	"github.com/poolwatch/poolwatch/internal/report"
)

var (
	//go:embed schema1.sql
	schema1 string
	//go:embed schema2.sql
	schema2 string
	//go:embed schema3.sql
	schema3 string
	//go:embed statements.sql
	statementsFile string
)

// statements holds statements.sql by name.
var statements = func() map[string]string {
	named := map[string]string{}
	for _, section := range strings.Split(statementsFile, "-- name: ")[1:] {
		name, text, _ := strings.Cut(section, "\n")
		named[strings.TrimSpace(name)] = strings.TrimSpace(text)
	}
	return named
}()

// transaction runs named statements, preparing each once. After its first error it
// runs no more, so what it reads stays zero, and transact returns that error.
type transaction struct {
	ctx      context.Context
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
	err      error
	// incidentsChanged says that their list must be read again.
	incidentsChanged bool
	// headers has those that were put, by id, which spares reading the list.
	headers map[string]report.Incident
}

// transact commits what work did, unless any of it failed.
func transact(ctx context.Context, db *sql.DB, work func(*transaction)) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // After a commit there is nothing to undo.
	t := &transaction{ctx: ctx, tx: tx, prepared: map[string]*sql.Stmt{}, headers: map[string]report.Incident{}}
	work(t)
	if t.err != nil {
		return t.err
	}
	return tx.Commit()
}

// note keeps the first error that is not nil.
func (t *transaction) note(err error) { t.err = cmp.Or(t.err, err) }

// each scans every row into the same variables, and calls row after each.
func (t *transaction) each(name string, args, into []any, row func()) {
	if t.err == nil && t.prepared[name] == nil {
		t.prepared[name], t.err = t.tx.PrepareContext(t.ctx, statements[name])
	}
	if t.err != nil {
		return
	}
	rows, err := t.prepared[name].QueryContext(t.ctx, args...)
	if err != nil {
		t.note(err)
		return
	}
	defer rows.Close()
	for t.err == nil && rows.Next() {
		if err := rows.Scan(into...); err != nil {
			t.note(cmp.Or(t.ctx.Err(), unreadable(err)))
			return
		}
		row()
	}
	t.note(rows.Err())
}

// one scans a statement's only row, and leaves into as it is if there is none.
func (t *transaction) one(name string, args []any, into ...any) { t.each(name, args, into, func() {}) }

func (t *transaction) exec(name string, args ...any) { t.one(name, args) }

// changeIncidents is exec for a statement that may change the list of incidents.
func (t *transaction) changeIncidents(name string, args ...any) {
	t.exec(name, args...)
	t.incidentsChanged = true
}

// integer returns a statement's only value, or 0.
func integer(t *transaction, name string, args ...any) (n int64) {
	t.one(name, args, &n)
	return n
}

// list returns the one column of a statement's rows.
func list[T any](t *transaction, name string, args ...any) (values []T) {
	var value T
	t.each(name, args, []any{&value}, func() { values = append(values, value) })
	return values
}

func (t *transaction) toJSON(value any) []byte {
	text, err := json.Marshal(value)
	t.note(err)
	return text
}

// fromJSON reads what toJSON wrote.
func fromJSON[T any](t *transaction, text []byte) (value T) {
	t.note(unreadable(json.Unmarshal(text, &value)))
	return value
}
