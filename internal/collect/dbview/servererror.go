package dbview

import (
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

// errorMeanings has the errors that a look is likely to meet, by SQLSTATE or by MySQL's number.
var errorMeanings = map[string]string{
	"57014": "the server took over 2 s to answer",
	"57P01": "the server is shutting down, or the monitor's session was ended",
	"57P02": "the server is restarting after a crash",
	"42501": "the monitor may not read one of the system's views",
	"08P01": "the pooler or the server refused it",
	"53200": "the server is out of memory",
	"1053":  "the server is shutting down",
	"1226":  "the monitor's account has used up one of its limits",
	"1317":  "the monitor's statement was interrupted",
	"1820":  "the monitor's password has expired",
	"1927":  "the monitor's session was ended",
	"1969":  "the server took over 2 s to answer",
	"3024":  "the server took over 2 s to answer",
}

// withoutServerText keeps only the code of a server's answer to one of the monitor's
// queries. Those read other clients' statements, which the text of an error may quote.
func withoutServerText(err error) error {
	var code string
	if said, ok := errors.AsType[*pgconn.PgError](err); ok {
		code = said.Code
	} else if said, ok := errors.AsType[*mysql.MySQLError](err); ok {
		code = fmt.Sprint(said.Number)
	} else {
		return err
	}
	if meaning, ok := errorMeanings[code]; ok {
		return fmt.Errorf("a look failed with error %s: %s", code, meaning)
	}
	return fmt.Errorf("a look failed with the server's error %s; its text is left out, since it may quote a statement", code)
}
