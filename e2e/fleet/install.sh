#!/usr/bin/env bash
# Installs the servers that the fleet's tests start: PostgreSQL, and Valkey or Redis.
set -euo pipefail

apt_install() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1"
}

command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql

valkey=${XDG_CACHE_HOME:-$HOME/.cache}/thymus-ci/valkey
if [[ ! -x $valkey/bin/valkey-server ]] && ! command -v valkey-server redis-server >/dev/null; then
  if command -v micromamba >/dev/null; then
    micromamba create -y -q -p "$valkey" -c conda-forge valkey-server
  else
    apt_install redis-server
  fi
fi
