package sqlwatch_test

import (
	"database/sql"
	"fmt"
	"log"

	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/sqlwatch"
)

func ExampleWatch() {
	w := poolwatch.New(poolwatch.Options{Service: "shop"})
	defer w.Close()

	db, err := sql.Open("pgx", "postgres://shop@db.example/reports")
	if err != nil {
		log.Print(err)
		return
	}
	defer db.Close()
	db.SetMaxOpenConns(20)

	fmt.Println(sqlwatch.Watch(w, "reports", db))
	// Output: <nil>
}
