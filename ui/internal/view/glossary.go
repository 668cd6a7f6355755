package view

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed glossary.txt
var glossaryText string

// glossary gives the meaning of each term, as the pages spell it in lower case.
var glossary = sync.OnceValue(func() map[string]string {
	meanings := map[string]string{}
	for line := range strings.Lines(glossaryText) {
		if terms, meaning, ok := strings.Cut(line, " = "); ok {
			for term := range strings.SplitSeq(terms, " | ") {
				meanings[term] = strings.TrimSpace(meaning)
			}
		}
	}
	return meanings
})

func meaningOf(term string) string { return glossary()[strings.ToLower(term)] }
