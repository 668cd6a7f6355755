package knee

import (
	"fmt"

	"github.com/poolwatch/poolwatch/internal/textfile"
)

// maxScriptMiB bounds a script's length; a long transaction takes a hundredth of it.
const maxScriptMiB = 1

// ReadScript reads a script from a file.
func ReadScript(path string) (*Script, error) {
	text, err := textfile.ReadFile(path, maxScriptMiB)
	if err != nil {
		return nil, err
	}
	script, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return script, nil
}
