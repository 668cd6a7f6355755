package history

import (
	"context"
	"database/sql"
	_ "embed"
	"strings"
)

var (
	//go:embed schema.sql
	schema string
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

// session runs named statements in one transaction, preparing each once.
type session struct {
	ctx      context.Context
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
}

// transact commits what work did, unless it fails.
func transact(ctx context.Context, db *sql.DB, work func(session) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // After a commit there is nothing to undo.
	if err := work(session{ctx: ctx, tx: tx, prepared: map[string]*sql.Stmt{}}); err != nil {
		return err
	}
	return tx.Commit()
}

// query calls scan for each row.
func (s session) query(name string, args []any, scan func(*sql.Rows) error) (err error) {
	if s.prepared[name] == nil {
		if s.prepared[name], err = s.tx.PrepareContext(s.ctx, statements[name]); err != nil {
			return err
		}
	}
	rows, err := s.prepared[name].QueryContext(s.ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// one scans a statement's only row, and leaves into as it is if there is none.
func (s session) one(name string, args []any, into ...any) error {
	return s.query(name, args, func(rows *sql.Rows) error { return rows.Scan(into...) })
}

func (s session) exec(name string, args ...any) error { return s.one(name, args) }

// list returns the one column of a statement's rows.
func list[T any](s session, name string, args ...any) (values []T, err error) {
	err = s.query(name, args, func(rows *sql.Rows) error {
		var value T
		err := rows.Scan(&value)
		values = append(values, value)
		return err
	})
	return values, err
}
