package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report/api"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

// documented returns the lines of surface.txt that start with prefix. The file lists the names that
// the user docs show. Add a line by hand when a release documents a name; never remove or change one.
func documented(t *testing.T, prefix string) (lines []string) {
	t.Helper()
	text, err := os.ReadFile("testdata/surface.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, prefix) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func TestEveryDocumentedNameStillExists(t *testing.T) {
	present := slices.Concat(exportedNames(t), commandLine(), vocabulary(), formatFields(),
		constantsIn(t, "../../internal/judge/preflight", "rule"), constantsIn(t, "../../internal/driver", "Rule"),
		constantsIn(t, "../../internal/report", "State"))
	for _, line := range documented(t, "") {
		isRoute := strings.HasPrefix(line, "route ") // the demo's test asks for each
		if !isRoute && !slices.Contains(present, line) {
			t.Errorf("documented, and now gone or changed: %s", line)
		}
	}
}

func commandLine() (lines []string) {
	var walk func(*kong.Node)
	walk = func(node *kong.Node) {
		command := strings.TrimSpace("command poolwatch " + pathOf(node))
		for _, arg := range node.Positional {
			command += " " + strings.ToUpper(arg.Name)
		}
		lines = append(lines, command)
		for _, flag := range node.Flags {
			lines = append(lines, command+" --"+flag.Name)
		}
		for _, child := range node.Children {
			walk(child)
		}
	}
	walk(newParser(&commands{}).Model.Node)
	return lines
}

func vocabulary() (lines []string) {
	for _, family := range exporter.Catalogue() {
		lines = append(lines, fmt.Sprintf("metric %s %s %v", family.Name, family.Type, family.Labels))
	}
	for _, alert := range alerts.Catalogue() {
		lines = append(lines, fmt.Sprintf("alert %s %v", alert.Name, alert.Labels))
	}
	for _, cause := range diagnose.Causes() {
		lines = append(lines, "cause "+string(cause))
	}
	for i := range len(frame.OpenCounts{}) {
		lines = append(lines, fmt.Sprint("opened ", frame.OpenReason(i)))
	}
	for i := range len(frame.CloseCounts{}) {
		lines = append(lines, fmt.Sprint("closed ", frame.CloseReason(i)))
	}
	for i := range len(frame.AnswerCounts{}) {
		lines = append(lines, fmt.Sprint("answer ", frame.Answer(i)))
	}
	return lines
}

// constantsIn lists the values of a package's string constants whose names start with kind.
func constantsIn(t *testing.T, dir, kind string) (lines []string) {
	constant := regexp.MustCompile(`(?m)^(?:\t|const )` + kind + `[\w ]+= "(\w+)"`)
	files, _ := filepath.Glob(dir + "/*.go")
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range constant.FindAllStringSubmatch(string(source), -1) {
			lines = append(lines, strings.ToLower(kind)+" "+match[1])
		}
	}
	return lines
}

func formatFields() []string {
	lines := fieldsOf("settings", "yaml", reflect.TypeFor[config.Settings]())
	for name, t := range map[string]reflect.Type{
		"api pools":     reflect.TypeFor[api.Pools](),
		"api findings":  reflect.TypeFor[api.Findings](),
		"api advice":    reflect.TypeFor[api.Advice](),
		"api alerts":    reflect.TypeFor[api.Alerts](),
		"api check":     reflect.TypeFor[api.Check](),
		"api incidents": reflect.TypeFor[api.Incidents](),
		"api profile":   reflect.TypeFor[api.Profile](),
		"api verdict":   reflect.TypeFor[api.Verdicts](),
		"feed":          reflect.TypeFor[frame.Feed](),
		"controls":      reflect.TypeFor[frame.ControlSet](),
	} {
		lines = append(lines, fieldsOf(name, "json", t)...)
	}
	return lines
}

// fieldsOf lists the names that a format has for the fields of one of our types.
func fieldsOf(path, format string, t reflect.Type) (lines []string) {
	for t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || !strings.HasPrefix(t.PkgPath(), module) {
		return nil
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get(format), ",")
		switch {
		case field.Anonymous && name == "":
			lines = append(lines, fieldsOf(path, format, field.Type)...)
		case name != "" && name != "-":
			lines = append(lines, path+" "+name)
			lines = append(lines, fieldsOf(path+" "+name, format, field.Type)...)
		}
	}
	return lines
}

const module = "github.com/poolwatch/poolwatch/"

func exportedNames(t *testing.T) (lines []string) {
	// The compiler's own export data, which is built already.
	listed, err := exec.Command("go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", "../../poolwatch/...", "../../seckill").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listed)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.Contains(path, "/internal/") {
			continue
		}
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(file) }).Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			lines = append(lines, declarationsOf(pkg.Scope().Lookup(name))...)
		}
	}
	return lines
}

func declarationsOf(object types.Object) []string {
	if !object.Exported() {
		return nil
	}
	name := "go " + object.Pkg().Name() + "." + object.Name()
	if _, isType := object.(*types.TypeName); !isType {
		return []string{name + " " + sayType(object.Type())}
	}
	lines := []string{name}
	withMethods := object.Type()
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		withMethods = types.NewPointer(withMethods)
		for field := range fields.Fields() {
			if field.Exported() {
				lines = append(lines, name+"."+field.Name()+" "+sayType(field.Type()))
			}
		}
	}
	for method := range types.NewMethodSet(withMethods).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, name+"."+method.Obj().Name()+" "+sayType(method.Type()))
		}
	}
	return lines
}

func sayType(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }
