package ui

import (
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/poolwatch/poolwatch/docs/runbooks"
	"github.com/poolwatch/poolwatch/ui/internal/view"
)

// Cells are aligned by attribute, since the content policy allows no inline style.
var markdown = goldmark.New(goldmark.WithExtensions(
	extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
))

func (d *dashboard) routeRunbooks(mux *http.ServeMux) {
	mux.Handle("GET /runbooks/{name}", d.servePage(func(r *http.Request, p *view.Page) (templ.Component, error) {
		// The runbooks link to each other by their files' names.
		source, err := runbooks.Files.ReadFile(strings.TrimSuffix(r.PathValue("name"), ".md") + ".md")
		if err != nil {
			return nil, errNoPage
		}
		book, err := renderRunbook(source)
		p.Static = true
		return view.Runbook(p, book), err
	}))
}

// causeSections has each cause's section of the runbook as HTML, without its heading.
var causeSections = sync.OnceValues(func() (map[string]string, error) {
	source, err := runbooks.Files.ReadFile("causes.md")
	if err != nil {
		return nil, err
	}
	sections := map[string]string{}
	for _, section := range strings.Split(string(source), "\n## ")[1:] {
		cause, body, _ := strings.Cut(section, "\n")
		// Its links are written from the runbook's own page.
		body = runbookLink.ReplaceAllString(strings.ReplaceAll(body, "](#", "](causes.md#"), "](runbooks/$1")
		var html strings.Builder
		if err := markdown.Convert([]byte(body), &html); err != nil {
			return nil, err
		}
		sections[cause] = html.String()
	}
	return sections, nil
})

var runbookLink = regexp.MustCompile(`\]\((\w+\.md)`)

// renderRunbook gives each heading the anchor that alerts and findings link to.
func renderRunbook(source []byte) (book view.Book, err error) {
	document := markdown.Parser().Parse(text.NewReader(source))
	for node := document.FirstChild(); node != nil; node = node.NextSibling() {
		heading, ok := node.(*ast.Heading)
		if !ok {
			continue
		}
		title := strings.ReplaceAll(string(heading.Lines().Value(source)), "`", "")
		switch heading.Level {
		case 1:
			book.Title = title
		case 2:
			anchor := strings.ReplaceAll(strings.ToLower(title), " ", "-")
			heading.SetAttributeString("id", anchor)
			book.Sections = append(book.Sections, view.Section{Title: title, Anchor: anchor})
		}
	}
	var html strings.Builder
	err = markdown.Renderer().Render(&html, source, document)
	book.HTML = html.String()
	return book, err
}
