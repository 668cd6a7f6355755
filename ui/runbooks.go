package ui

import (
	"net/http"
	"strings"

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
