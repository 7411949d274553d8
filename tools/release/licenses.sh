#!/usr/bin/env bash
# Writes the licences and notices of everything that is compiled into thymus, on any system, to FILE.
set -euo pipefail
shopt -s nullglob nocaseglob inherit_errexit
export LC_ALL=C CGO_ENABLED=0
out=${1:?usage: tools/release/licenses.sh FILE}

format='{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}'
packages=$(for system in linux darwin windows; do GOOS=$system go list -deps -f "$format" ./cmd/thymus; done | sort -u)

# A package's terms are in its own folder, or in any above it up to its module's.
files=$(while IFS='|' read -r module root folder; do
	found=
	while [[ $folder == "$root"* ]]; do
		for file in "$folder"/{*licen[cs]e,copying,notice,patents}*; do
			[[ -f $file && $file != *.go ]] || continue
			found=yes
			echo "$module${file#"$root"}|$file"
		done
		folder=${folder%/*}
	done
	[[ $found ]] || { echo "$module has no licence file" >&2 && exit 1; }
done <<<"$packages" | sort -u)

while IFS='|' read -r name file; do
	printf '==== %s\n\n' "$name"
	cat "$file"
	printf '\n\n'
done <<<"$(go env GOVERSION)/LICENSE|$(go env GOROOT)/LICENSE
$files" >"$out"
