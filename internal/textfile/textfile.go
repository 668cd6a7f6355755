// Package textfile reads the files that people write, within limits.
package textfile

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the text of r, which is called name, with LF line ends.
func Read(name string, r io.Reader, maxMiB int) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), int64(maxMiB)<<20+1))
	if len(text) > maxMiB<<20 {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", name, maxMiB)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), err
}

// ReadFile is Read for a path.
func ReadFile(path string, maxMiB int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return Read(path, file, maxMiB)
}
