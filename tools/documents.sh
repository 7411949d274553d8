#!/usr/bin/env bash
# Copies openly licensed prose, markup and code into DIR/seen, which the shipped files
# are computed from, and DIR/unseen, which only measurements read. No source is in both.
#
#   tools/documents.sh DIR
#
# Needs Go and Debian's python3.11-doc, libpython3.11-stdlib, debian-reference-en,
# debian-reference-pt, debian-reference-zh-cn, perl-doc and git-doc.
set -euo pipefail
export LC_ALL=C
out=${1:?usage: tools/documents.sh DIR}
go=$(go env GOROOT)/src
python=/usr/share/doc/python3.11/html

# take FOLDER BYTES FILE... copies files, in order, until FOLDER has that many more bytes.
take() {
	local folder=$out/$1 budget=$2 file
	shift 2
	mkdir -p "$folder"
	for file; do
		((budget > 0)) || break
		zcat -f "$file" >"$folder/$(basename "$(dirname "$file")")-$(basename "$file" .gz).txt"
		budget=$((budget - $(zcat -f "$file" | wc -c)))
	done
}

take seen/prose 2500000 "$python"/_sources/{tutorial,howto,faq,reference,using,extending}/*.txt
take seen/prose 3000000 /usr/share/debian-reference/debian-reference.{en,pt,zh-cn}.txt.gz
take seen/prose 300000 /usr/share/common-licenses/{Apache-2.0,BSD,GPL-3,MPL-2.0,CC0-1.0}
take seen/code 1200000 "$go"/{fmt,bufio,flag,log,text/template,encoding/csv,encoding/pem,encoding/base64,mime}/*.go
take seen/code 1200000 /usr/lib/python3.11/[a-d]*.py
take seen/markup 600000 "$python"/tutorial/*.html

take unseen/prose 2200000 /usr/share/perl/*/pod/perl{faq,[a-z]*tut,syn,sub,op,re,data,var,ipc,sec,style,obj,mod,uni,port,func}*.pod
take unseen/code 2200000 "$go"/net/http/*.go "$go"/go/types/*.go
take unseen/markup 2200000 /usr/share/doc/git-doc/git-[a-l]*.html
