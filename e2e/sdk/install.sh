#!/bin/sh
# Installs the official OpenAI SDKs beside this script, for `go test -tags e2e ./e2e`.
set -eu
cd "$(dirname "$0")"

python3 -m venv .venv
.venv/bin/python -m pip install --quiet --disable-pip-version-check -r requirements.txt
npm install --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel=error
