// Package runbooks embeds the runbooks, so that the dashboard serves them offline.
package runbooks

import "embed"

// Files holds causes.md and alerts.md. The anchor of a "## heading" is the
// heading in lower case, underscores kept.
//
//go:embed *.md
var Files embed.FS
