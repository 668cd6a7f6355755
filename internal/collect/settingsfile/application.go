package settingsfile

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/report"
)

// application is the files that one process reads together.
type application struct{ files []*file }

// springFile matches application.yml, and application-prod.properties with its profile.
var springFile = regexp.MustCompile(`(?i)^application(?:-(.+))?\.(?:ya?ml|properties)$`)

// applicationsOf puts each directory's application files together, with the env files beside them.
// Any other file is an application by itself.
func applicationsOf(files []*file) (applications []*application) {
	byDirectory := map[string]*application{}
	for _, f := range files {
		if dir := filepath.Dir(f.name); springFile.MatchString(filepath.Base(f.name)) && byDirectory[dir] == nil {
			byDirectory[dir] = &application{}
		}
	}
	for _, f := range files {
		a := byDirectory[filepath.Dir(f.name)]
		if a == nil || f.syntax != syntaxEnv && !springFile.MatchString(filepath.Base(f.name)) {
			a = &application{}
		}
		if len(a.files) == 0 {
			applications = append(applications, a)
		}
		a.files = append(a.files, f)
	}
	return applications
}

// profile is the one that the file's name restricts it to.
func (f *file) profile() string {
	if match := springFile.FindStringSubmatch(filepath.Base(f.name)); match != nil {
		return match[1]
	}
	return ""
}

// applyProfiles returns the entries that apply, the one that wins last, and what their placeholders can refer to.
func (a *application) applyProfiles(chosen []string, outer scope, general *driver.Pool) (document, scope) {
	var base document
	for _, f := range a.files {
		for _, d := range f.documents {
			if f.profile() == "" && len(d.conditions(outer)) == 0 {
				base = append(base, d...)
			}
		}
	}
	if len(chosen) == 0 && !slices.ContainsFunc(a.files, func(f *file) bool { return f.profile() == "" }) {
		for _, f := range a.files {
			chosen = append(chosen, f.profile())
		}
	}
	base = variablesLast(base)
	active := activeProfiles(base, chosen, outer.with(base))
	a.addProfileFiles(active)
	slices.SortStableFunc(a.files, func(x, y *file) int {
		return cmp.Or(cmp.Compare(slices.Index(active, x.profile()), slices.Index(active, y.profile())), cmp.Compare(x.syntax, y.syntax))
	})

	var entries document
	var offered []string
	for _, f := range a.files {
		if f.profile() != "" {
			offered = append(offered, f.profile())
		}
		for _, d := range f.documents {
			conditions := d.conditions(outer)
			offered = append(offered, conditionToken.FindAllString(strings.Join(conditions, " "), -1)...)
			applies := len(conditions) == 0 || slices.ContainsFunc(conditions, func(c string) bool { return holds(c, active) })
			if applies && (f.profile() == "" || slices.Contains(active, f.profile())) {
				entries = append(entries, d...)
			}
		}
	}
	matched := slices.ContainsFunc(active, func(p string) bool { return p == defaultProfile || slices.Contains(offered, p) })
	if len(offered) > 0 && !matched {
		general.Warning(driver.RuleProfile, "").At(report.Place{File: a.files[0].name}).
			Says("Nothing here is for the profile %s, so only the common settings apply.", strings.Join(active, ", ")).
			Fix("Check its spelling and case.")
	}
	entries = variablesLast(entries)
	return entries, outer.with(entries)
}

// addProfileFiles adds the active profiles' files, as Spring finds them beside the main one.
func (a *application) addProfileFiles(active []string) {
	for _, f := range a.files {
		for _, sibling := range f.siblings {
			given := slices.ContainsFunc(a.files, func(other *file) bool { return filepath.Clean(other.name) == sibling.name })
			if !given && slices.Contains(active, sibling.profile()) {
				a.files = append(a.files, sibling)
			}
		}
	}
}

func variablesLast(entries document) document {
	isVariable := func(e entry) bool { return e.variable }
	return append(slices.DeleteFunc(slices.Clone(entries), isVariable), slices.DeleteFunc(entries, func(e entry) bool { return !isVariable(e) })...)
}

// with returns a scope that also has the entries.
func (s scope) with(entries document) scope {
	inner := scope{variables: map[string]string{}, properties: map[string]string{}, environment: s.environment}
	maps.Copy(inner.variables, s.variables)
	for _, e := range entries {
		if e.variable {
			inner.variables[flat(e.key)] = e.value
		} else {
			inner.properties[flat(e.key)] = e.value
		}
	}
	return inner
}
