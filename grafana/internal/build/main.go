// Command build writes the dashboards' JSON into the current directory. It runs
// through `make generate`, which keeps Grafana's SDK out of the poolwatch binary.
package main

import (
	"encoding/json"
	"log"
	"os"
)

func main() {
	for _, b := range []board{poolsBoard, saleBoard, fleetBoard} {
		if err := write(b); err != nil {
			log.Fatalf("%s: %v", b.name, err)
		}
	}
}

func write(b board) error {
	built, err := b.build()
	if err != nil {
		return err
	}
	file, err := os.Create(b.name + ".json")
	if err != nil {
		return err
	}
	defer file.Close()
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(built)
}
