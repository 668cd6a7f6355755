package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// schemaVersion covers the tables and the encoding of frames.
	schemaVersion = 3
	fileName      = "history.db"
	maxReaders    = 4
	// In WAL mode, synchronous(NORMAL) loses nothing when the process is killed, and saves a sync each second.
	// temp_store(MEMORY) is for containers, which may have nowhere to write but the data directory.
	pragmas = "_pragma=busy_timeout(5000)&_pragma=temp_store(MEMORY)&_pragma=foreign_keys(1)&_pragma=synchronous(NORMAL)&_pragma=journal_size_limit(8388608)"
)

// migrations each bring the tables from the version that is its index to the next.
var migrations = [schemaVersion]string{schema1, schema2, schema3}

func (s *Store) path() string { return filepath.Join(s.options.Dir, fileName) }

func (s *Store) openFile() (err error) {
	if err := os.MkdirAll(s.options.Dir, 0o700); err != nil {
		return fmt.Errorf("cannot use the data directory: %w", err)
	}
	s.lock, err = lockDirectory(s.options.Dir)
	if err != nil {
		return err
	}
	path, err := filepath.Abs(s.path())
	if err != nil {
		return err
	}
	source := (&url.URL{Scheme: "file", Path: path, RawQuery: pragmas}).String()
	s.writer = openDatabase(source, 1)
	s.readers = openDatabase(source+"&_pragma=query_only(1)", maxReaders)
	err = s.prepare()
	if err != nil && !isDamage(err) && !isFull(err) {
		err = fmt.Errorf("%s: %w", s.path(), err)
	}
	return err
}

func (s *Store) openMemory() error {
	s.writer = openDatabase("file::memory:?"+pragmas, 1)
	s.readers = s.writer
	return s.prepare()
}

func openDatabase(source string, connections int) *sql.DB {
	db, _ := sql.Open("sqlite", source) // The driver is linked in, and the source is first read by a query.
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// lockDirectory takes a lock that the system gives back however the process ends.
func lockDirectory(dir string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(dir, "history.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot use the data directory: %w", err)
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("another dashboard is using %s; stop it, or give this one a --data directory of its own", dir)
	}
	return lock, err
}

// unlockDirectory does more than close the file, since a child that is being started has a copy, which would keep the lock.
func unlockDirectory(lock *os.File) {
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_UN) // It fails only for a closed file.
	_ = lock.Close()                                   // Nothing was written to it.
}

// prepare looks at the version before it writes anything, and brings a new or an older file up to date.
func (s *Store) prepare() error {
	ctx := context.Background()
	var version, tables int
	if err := s.writer.QueryRowContext(ctx, statements["identify"]).Scan(&version, &tables); err != nil {
		return err
	}
	switch {
	case version > schemaVersion:
		return fmt.Errorf("a newer poolwatch wrote it (version %d; this one reads %d); upgrade, or give --data another directory", version, schemaVersion)
	case version < 0 || version == 0 && tables > 0:
		return errors.New("it belongs to another program; give --data another directory")
	}
	if version > 0 && version < schemaVersion {
		if err := s.checkIntact(ctx); err != nil {
			return err
		}
	}
	if _, err := s.writer.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	return s.change(ctx, func(db *transaction) {
		if version < schemaVersion {
			_, err := db.tx.ExecContext(ctx, fmt.Sprintf("%s PRAGMA user_version = %d", strings.Join(migrations[version:], ""), schemaVersion))
			db.note(err)
		}
		db.incidentsChanged, s.earlierDeploys = true, readLastDeploys(db)
	})
}

// checkIntact keeps a migration from writing to a damaged file.
func (s *Store) checkIntact(ctx context.Context) error {
	var result string
	err := s.writer.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&result)
	if err == nil && result != "ok" {
		err = unreadable(errors.New(strings.Join(strings.Fields(result), " ")))
	}
	return err
}

// errUnreadable is damage inside a row, which SQLite cannot see.
var errUnreadable = errors.New("a stored row cannot be decoded")

func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errUnreadable, err)
}

func isDamage(err error) bool {
	code := codeOf(err) & 0xff
	return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB || errors.Is(err, errUnreadable)
}

func isFull(err error) bool {
	return codeOf(err) == sqlite3.SQLITE_FULL || codeOf(err) == sqlite3.SQLITE_IOERR_SHMSIZE || errors.Is(err, syscall.ENOSPC)
}

func codeOf(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return sqlite3.SQLITE_OK
}
