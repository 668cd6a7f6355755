package sqlwatch

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"reflect"

	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

type stmt struct {
	driver.Stmt
	conn  *conn
	query string
}

// columnConverter is the one optional interface that no answer can stand in for.
type columnConverter interface {
	ColumnConverter(int) driver.ValueConverter
}

func wrapStmt(c *conn, query string, inner driver.Stmt) driver.Stmt {
	s := &stmt{inner, c, query}
	if converter, ok := inner.(columnConverter); ok {
		return struct {
			*stmt
			columnConverter
		}{s, converter}
	}
	return s
}

func (s *stmt) CheckNamedValue(value *driver.NamedValue) error {
	checker, ok := s.Stmt.(driver.NamedValueChecker)
	if !ok {
		checker, ok = s.conn.inner.(driver.NamedValueChecker)
	}
	if !ok {
		return driver.ErrSkip
	}
	return checker.CheckNamedValue(value)
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (result driver.Result, err error) {
	began := s.conn.begin(ctx, s.query)
	if inner, ok := s.Stmt.(driver.StmtExecContext); ok {
		result, err = inner.ExecContext(ctx, args)
	} else {
		result, err = withoutContext(ctx, args, s.Exec)
	}
	s.conn.end(ctx, began, err)
	return result, err
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (result driver.Rows, err error) {
	began := s.conn.begin(ctx, s.query)
	if inner, ok := s.Stmt.(driver.StmtQueryContext); ok {
		result, err = inner.QueryContext(ctx, args)
	} else {
		result, err = withoutContext(ctx, args, s.Query)
	}
	return s.conn.endQuery(ctx, began, result, err)
}

// rows gives database/sql's own answers for what the driver's do not tell.
type rows struct {
	driver.Rows
	conn *conn
	ctx  context.Context
}

func (c *conn) endQuery(ctx context.Context, began meter.Instant, result driver.Rows, err error) (driver.Rows, error) {
	c.end(ctx, began, err)
	if err != nil {
		return nil, err
	}
	c.work.change(func(w *work) { w.results++ })
	return &rows{result, c, ctx}, nil
}

func (r *rows) fetched(err error) error {
	r.conn.work.answer()
	if err != nil && !errors.Is(err, io.EOF) {
		r.conn.failed(r.ctx, err)
	}
	return err
}

func (r *rows) Next(row []driver.Value) error {
	r.conn.work.asking.Store(true)
	return r.fetched(r.Rows.Next(row))
}

// Close reads whatever rows are left.
func (r *rows) Close() error {
	r.conn.work.asking.Store(true)
	r.conn.work.change(func(w *work) { w.results-- })
	return r.fetched(r.Rows.Close())
}

func (r *rows) HasNextResultSet() bool {
	inner, ok := r.Rows.(driver.RowsNextResultSet)
	return ok && inner.HasNextResultSet()
}

func (r *rows) NextResultSet() error {
	inner, ok := r.Rows.(driver.RowsNextResultSet)
	if !ok {
		return io.EOF
	}
	r.conn.work.asking.Store(true)
	return r.fetched(inner.NextResultSet())
}

func (r *rows) ColumnTypeScanType(column int) reflect.Type {
	if inner, ok := r.Rows.(driver.RowsColumnTypeScanType); ok {
		return inner.ColumnTypeScanType(column)
	}
	return reflect.TypeFor[any]()
}

func (r *rows) ColumnTypeDatabaseTypeName(column int) string {
	if inner, ok := r.Rows.(driver.RowsColumnTypeDatabaseTypeName); ok {
		return inner.ColumnTypeDatabaseTypeName(column)
	}
	return ""
}

func (r *rows) ColumnTypeLength(column int) (length int64, known bool) {
	if inner, ok := r.Rows.(driver.RowsColumnTypeLength); ok {
		return inner.ColumnTypeLength(column)
	}
	return 0, false
}

func (r *rows) ColumnTypeNullable(column int) (nullable, known bool) {
	if inner, ok := r.Rows.(driver.RowsColumnTypeNullable); ok {
		return inner.ColumnTypeNullable(column)
	}
	return false, false
}

func (r *rows) ColumnTypePrecisionScale(column int) (precision, scale int64, known bool) {
	if inner, ok := r.Rows.(driver.RowsColumnTypePrecisionScale); ok {
		return inner.ColumnTypePrecisionScale(column)
	}
	return 0, 0, false
}
