#!/usr/bin/env bash
# Copies openly licensed prose, markup and code into DIR/seen, which the shipped files
# are computed from, and DIR/unseen, which only measurements read. No source is in both.
#
#   tools/documents.sh DIR
#
# Needs Go and these Debian packages: python3.11-doc libpython3.11-stdlib jargon-text
# debian-reference-{en,pt,zh-cn,de,fr,es,it,ja,id} manpages-ru fortunes-zh libjs-jquery
# iso-codes libc6-dev perl-doc git-doc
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
take seen/prose 3000000 "$go"/testdata/Isaac.Newton-Opticks.txt /usr/share/doc/jargon-text/jargon.txt.gz
take seen/prose 200000 /usr/share/games/fortunes/{tang300,song100}
for language in de fr es it ja id; do
	mkdir -p "$out/seen/languages"
	zcat /usr/share/debian-reference/debian-reference.$language.txt.gz | sed -n 500,4000p >"$out/seen/languages/$language.txt"
done
take seen/languages 200000 /usr/share/man/ru/man7/*.gz
take seen/code 1500000 "$go"/{bytes,unicode/utf8,net/url,html,compress/flate,crypto/des,image/png,text/scanner,path/filepath,math/big}/*_test.go
take seen/code 400000 /usr/share/javascript/jquery/jquery{.min,}.js
take seen/code 300000 /usr/include/{elf,stdio,signal,regex,pthread}.h
take seen/markup 200000 /usr/share/iso-codes/json/iso_{15924,3166-1,4217,639-2}.json
take seen/code 1200000 "$go"/{fmt,bufio,flag,log,text/template,encoding/csv,encoding/pem,encoding/base64,mime}/*.go
take seen/code 1200000 /usr/lib/python3.11/[a-d]*.py
take seen/markup 600000 "$python"/tutorial/*.html

take unseen/prose 2200000 /usr/share/perl/5.*.*/pod/perl{[l-r],[t-v],5,[a-c]}*.pod
take unseen/code 2200000 "$go"/net/http/*.go "$go"/go/types/*.go
take unseen/markup 2200000 /usr/share/doc/git-doc/git-[a-l]*.html
