// Command generate writes the files that derive from the catalogues of metrics,
// alerts and Grafana panels. It runs from its own directory, through `make generate`.
package main

//go:generate go run .

import (
	"bytes"
	"embed"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
)

const root = "../.."

//go:embed *.md.tmpl
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"lower": strings.ToLower,
	"join":  strings.Join,
}).ParseFS(templateFiles, "*.md.tmpl"))

func main() {
	rules, err := alerts.Rules(alerts.Options{})
	if err != nil {
		log.Fatal(err)
	}
	err = errors.Join(
		write("alerts/rules.yml", rules),
		writePage("reference-metrics.md", exporter.Catalogue()),
		writePage("reference-alerts.md", struct {
			Alerts   []alerts.Entry
			Defaults alerts.Thresholds
		}{alerts.Catalogue(), alerts.Options{}.For("", "")}),
	)
	if err != nil {
		log.Fatal(err)
	}
}

func writePage(name string, data any) error {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name+".tmpl", data); err != nil {
		return err
	}
	return write("docs/"+name, page.Bytes())
}

func write(name string, content []byte) error {
	return os.WriteFile(filepath.Join(root, name), content, 0o644)
}
