package statefile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/internal/statefile"
)

type note struct {
	Version int    `json:"version"`
	Text    string `json:"text"`
}

func TestAFileThatCannotBeUnderstoodIsNamedAndNotOverwritten(t *testing.T) {
	for text, why := range map[string]string{`{"version":2,"text":"x"}`: "a newer poolwatch", `{"version":1,"te`: "unexpected end"} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "note.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		file := statefile.In[note](dir, "note.json", 1)
		if got, err := file.Read(); got != (note{}) || err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s gave %+v, %v", text, got, err)
		}
		if err := file.Write(note{1, "new"}); err != nil {
			t.Fatal(err)
		}
		got, err := file.Read()
		if kept, _ := os.ReadFile(filepath.Join(dir, "note.json.unread")); string(kept) != text || got.Text != "new" || err != nil {
			t.Errorf("kept %q, and read back %+v, %v", kept, got, err)
		}
	}
}
