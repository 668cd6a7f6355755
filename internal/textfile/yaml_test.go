package textfile

import (
	"fmt"
	"strings"
	"testing"
)

// repeated writes a format once for each number below n.
func repeated(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestYAMLThatWouldCostTheSquareOfItsSizeIsRefused(t *testing.T) {
	var stairs string
	for depth := range MaxDepth + 1 {
		stairs += strings.Repeat(" ", depth) + "a:\n"
	}
	for _, c := range []struct{ name, text, limit string }{
		{"keys", repeated(60_000, "k%d: 1\n"), "2000 keys"},
		{"keys with groups between them", repeated(3000, "k%d:\n- a: 1\n"), "2000 keys"},
		{"keys with anchors", repeated(3000, "&a%d k%[1]d: 1\n"), "2000 keys"},
		{"keys after blocks of text", "a:\n" + repeated(3000, "  k%d: |\n    b\n"), "2000 keys"},
		{"keys in brackets", "{" + repeated(3000, "k%d: 1, ") + "}", "2000 keys"},
		{"empty items", strings.Repeat("-\n", 6000), "5000 empty values"},
		{"empty values", repeated(6000, "- k%d: # none\n"), "5000 empty values"},
		{"documents", repeated(2000, "---\na: %d\n"), "1000 documents"},
		{"a long path", strings.Repeat("k", 600) + ": {" + strings.Repeat("k", 600) + ": [1]}", "1000 characters"},
		{"indented levels", stairs, "32 levels"},
		{"lists in lists", strings.Repeat("- ", 100) + "a", "32 levels"},
	} {
		if _, err := ParseYAML(c.text); err == nil || !strings.Contains(err.Error(), "limit of "+c.limit) {
			t.Errorf("%s: %.200v", c.name, err)
		}
	}
}

func TestLargeYAMLOfAnOrdinaryShapeIsRead(t *testing.T) {
	const entry = "- name: n%d\n  script: |\n    a: b\n\n    - c\n  folded: >-\n    d\n  ports:\n  - 1\n  - {a: 1, b: [2, 3]}\n  text: \"e\n    f\"\n  more:\n    g: h\n"
	for _, text := range []string{
		"list:\n" + repeated(maxEmptyValues+1, entry),
		repeated(maxKeysInGroup, "k%d:\n  a: 1\n  b: 2\n"),
		strings.Repeat("---\n"+repeated(maxKeysInGroup, "k%d: 1\n"), 2),
	} {
		if _, err := ParseYAML(text); err != nil {
			t.Errorf("%.40q: %.300v", text, err)
		}
	}
}
