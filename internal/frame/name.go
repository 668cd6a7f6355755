package frame

import (
	"fmt"
	"hash/crc32"
	"strings"
)

// MaxNameBytes keeps a name fit for a label and a page, each of which repeats it many times.
const MaxNameBytes = 256

// FitName returns a name as valid UTF-8 of MaxNameBytes at most. One that
// has to change ends in a checksum, so that different names stay different.
func FitName(name string) string {
	if len(name) <= MaxNameBytes && strings.ToValidUTF8(name, "") == name {
		return name
	}
	end := fmt.Sprintf("…%08x", crc32.ChecksumIEEE([]byte(name)))
	return strings.ToValidUTF8(name[:min(len(name), MaxNameBytes-len(end))], "") + end
}
