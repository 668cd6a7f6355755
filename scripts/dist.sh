#!/bin/sh
# Usage: dist.sh OS/ARCH...
# Builds dist/poolwatch-OS-ARCH.tar.gz: a static binary, the Java agent, the docs,
# and the licence of everything that is linked or embedded in them.
set -eu
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

# copy_licences FROM TO
copy_licences() {
	mkdir -p "$2"
	find "$1" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' \) \
		-exec install -m 644 {} "$2" \;
	[ -n "$(ls "$2")" ] || { echo "$1 has no licence file" >&2; exit 1; }
}

for platform; do
	export GOOS="${platform%/*}" GOARCH="${platform#*/}"
	name=poolwatch-$GOOS-$GOARCH
	rm -rf "dist/$name"
	go build -trimpath -ldflags '-s -w' -o "dist/$name/poolwatch" ./cmd/poolwatch
	cp -R bin/poolwatch-agent.jar LICENSE NOTICE README.md CHANGELOG.md docs "dist/$name"
	find "dist/$name/docs" -name "*.go" -delete
	copy_licences ui/internal/assets/files/echarts "dist/$name/licences/echarts"
	copy_licences "$(go env GOROOT)" "dist/$name/licences/go"
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/poolwatch | sort -u |
		while read -r module dir; do copy_licences "$dir" "dist/$name/licences/$module"; done
	tar -C dist -czf "dist/$name.tar.gz" "$name"
	rm -r "dist/$name"
	echo "dist/$name.tar.gz"
done
