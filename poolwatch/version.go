package poolwatch

import (
	"runtime/debug"
	"strings"
)

// revisionDigits is how many git itself shows.
const revisionDigits = 7

// buildVersion returns the tag that the program was built at, or else its revision, or nothing.
func buildVersion() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	return versionIn(info)
}

func versionIn(info *debug.BuildInfo) string {
	var revision string
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			revision = setting.Value[:min(len(setting.Value), revisionDigits)]
		}
	}
	// Between tags, Go makes up a long version that ends in the revision.
	untagged := !strings.HasPrefix(info.Main.Version, "v") || revision != "" && strings.Contains(info.Main.Version, "-"+revision)
	if untagged {
		return revision
	}
	return info.Main.Version
}
