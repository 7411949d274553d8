#!/bin/sh
# Installs the official SDKs and LiteLLM under e2e/, for `go test -tags e2e ./e2e`.
set -eu
cd "$(dirname "$0")"

npm install --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel=error &
npm=$!

# uv takes seconds where pip takes minutes. LiteLLM has an environment of its own, since it pins what the SDKs need.
python3 -m venv .venv
.venv/bin/python -m pip install --quiet --disable-pip-version-check uv==0.14.0
.venv/bin/uv venv --quiet --allow-existing --python .venv/bin/python ../litellm/.venv
for folder in . ../litellm; do
	.venv/bin/uv pip install --quiet --system-certs --python "$folder/.venv" --requirement "$folder/requirements.txt"
done
wait "$npm"
