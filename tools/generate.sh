#!/usr/bin/env bash
# Computes every shipped file that comes from data.
#
#   tools/generate.sh TRAINING_ROWS DOCUMENTS
#
# DOCUMENTS is the folder that tools/documents.sh filled.
set -euo pipefail
rows=$(realpath "${1:?usage: tools/generate.sh TRAINING_ROWS DOCUMENTS}")
seen=$(realpath "${2:?usage: tools/generate.sh TRAINING_ROWS DOCUMENTS}")/seen
cd "$(dirname "$0")/.."
go run ./tools/baseline "$rows" "$seen"
go run ./tools/lexicon "$rows" "$seen"/{prose,code,markup}
go run ./tools/scorer "$rows" tools/scorer/samples "$seen"
