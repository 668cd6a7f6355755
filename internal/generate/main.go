// Command generate writes the files that derive from the catalogues of metrics,
// alerts and Grafana panels. It runs from its own directory, through `make generate`.
package main

//go:generate go run .

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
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
		write("agent/src/main/resources/poolwatch/agent/metrics.txt", agentMetrics()),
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

// agentMetrics is what the Java agent's /metrics takes from the Go probes'.
func agentMetrics() []byte {
	var buckets []string
	for _, bound := range metrics.Buckets() {
		buckets = append(buckets, strconv.FormatFloat(bound, 'f', -1, 64))
	}
	text := fmt.Appendf(nil, "# Written by make generate.\nbuckets %s\n", strings.Join(buckets, ","))
	for _, f := range metrics.PoolFamilies() {
		text = fmt.Appendf(text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", f.Name, f.Help, f.Type)
	}
	return text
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
