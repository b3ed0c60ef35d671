# Set-up for ops/run and ops/check, which source this. It speaks only on standard error, and only when it acts.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

say() { echo "set-up: $*" >&2; }
fail() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

package_manager() {
  local name
  for name in apt-get dnf pacman apk zypper brew; do
    if have "$name"; then echo "$name"; return; fi
  done
}

# The command that installs one thing: redis, venv, node, chromium, nginx, postgresql or ps.
install_command() {
  case "$(package_manager):$1" in
    apt-get:redis) echo "apt-get install -y --no-install-recommends redis-server" ;;
    apt-get:venv) echo "apt-get install -y --no-install-recommends $(basename "$(readlink -f "$python")")-venv" ;;
    apt-get:node) echo "apt-get install -y --no-install-recommends nodejs npm" ;;
    apt-get:ps) echo "apt-get install -y --no-install-recommends procps" ;;
    apt-get:*) echo "apt-get install -y --no-install-recommends $1" ;;
    dnf:redis) echo "dnf install -y /usr/bin/redis-server" ;;
    dnf:node) echo "dnf install -y nodejs npm" ;;
    dnf:postgresql) echo "dnf install -y postgresql-server" ;;
    dnf:ps) echo "dnf install -y procps-ng" ;;
    dnf:*) echo "dnf install -y $1" ;;
    pacman:redis) echo "pacman -S --noconfirm valkey" ;;
    pacman:node) echo "pacman -S --noconfirm nodejs npm" ;;
    pacman:*) echo "pacman -S --noconfirm $1" ;;
    apk:node) echo "apk add nodejs npm" ;;
    apk:*) echo "apk add $1" ;;
    zypper:node) echo "zypper install -y nodejs npm" ;;
    zypper:postgresql) echo "zypper install -y postgresql-server" ;;
    zypper:*) echo "zypper install -y $1" ;;
    brew:*) echo "brew install $1" ;;
  esac
}

as_root() {
  if [ "$(id -u)" = 0 ] || [ "$1" = brew ]; then "$@"
  elif ! have sudo; then return 1
  elif [ -t 0 ]; then sudo "$@"
  else sudo -n "$@"
  fi
}

# Debian starts and enables a service when its package is installed. The arbiter runs a Redis of its own.
install_without_service() {
  local policy=/usr/sbin/policy-rc.d status=0 made_policy=
  if [ ! -e $policy ]; then
    as_root sh -c "printf '#!/bin/sh\nexit 101\n' > $policy && chmod +x $policy" || return 1
    made_policy=yes
  fi
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive "$@" -qq </dev/null || status=$?
  [ -z "$made_policy" ] || as_root rm -f $policy
  return $status
}

install_package() {
  local command words
  command=$(install_command "$1")
  [ -n "$command" ] || fail "$1 is missing, and no known package manager was found: install it and run this again"
  say "$1 is missing; installing it with: $command"
  read -ra words <<<"$command"
  if [ "${words[0]}" = apt-get ]; then install_without_service "${words[@]}" >&2; else as_root "${words[@]}" >&2; fi ||
    fail "could not install $1. Run this, and then try again: $([ "${words[0]}" = brew ] || echo "sudo ")$command"
}

# Debian also enables the service, which would then start at the next boot.
disable_service() {
  if [ "$(package_manager)" = apt-get ] && have systemctl; then
    as_root systemctl disable --now "$1" >/dev/null 2>&1 || as_root systemctl disable "$1" >/dev/null 2>&1 || true
  fi
}

ensure_redis() {
  if have redis-server || have valkey-server; then return; fi
  install_package redis
  disable_service redis-server
  say "installed Redis; no system service was left running"
}

ensure_nginx() {
  if have nginx || [ -x /usr/sbin/nginx ]; then return; fi
  install_package nginx
  disable_service nginx
  say "installed nginx; no system service was left running"
}

ensure_postgresql() {
  if have initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then return; fi
  install_package postgresql
  disable_service postgresql
  say "installed PostgreSQL; no system service was left running"
}

find_python() {
  local name
  for name in ${PYTHON:-} python3 python3.13 python3.12 python3.11 python "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.1[123]*/bin/python; do
    if "$name" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' </dev/null 2>/dev/null; then
      command -v "$name"
      return
    fi
  done
  fail "no Python 3.11 to 3.13 was found. Install one, for example with: $(install_command python3.13 | grep . || echo "uv python install 3.13")"
}

# ensure_environment run|dev. A stamp skips the work until the project's requirements or its folder change.
ensure_environment() {
  local extras="" stamp
  [ "$1" = run ] || extras="[dev]"
  stamp="$root $(cat "$root/pyproject.toml" "$root/requirements.lock" | cksum)"
  if ! "$venv/bin/python" -c '' </dev/null 2>/dev/null || [ ! -e "$venv/bin/pip" ]; then
    python=$(find_python) || exit 1
    say "making an environment in $venv with $python"
    "$python" -c 'import ensurepip' </dev/null 2>/dev/null || install_package venv
    "$python" -m venv --clear "$venv" </dev/null >&2
  fi
  if [ "$(cat "$venv/.stamp-$1" 2>/dev/null)" != "$stamp" ]; then
    say "installing Python packages"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
      --constraint "$root/requirements.lock" --editable "$root$extras" </dev/null >&2 ||
      fail "pip failed; its message is above"
    echo "$stamp" | tee "$venv/.stamp-run" >"$venv/.stamp-$1"
  fi
}

# What only the tests and benchmarks need.
ensure_test_tools() {
  have ps || install_package ps
  { have node && have npm; } || install_package node
  have chromium || have chromium-browser || have google-chrome || install_package chromium
  ensure_nginx
  ensure_postgresql
  local folder=$root/tests/interop
  if ! cmp -s "$folder/package-lock.json" "$folder/node_modules/.installed"; then
    say "installing nostr-tools for the tests"
    (cd "$folder" && npm ci --silent --no-audit --no-fund </dev/null >&2 && cp package-lock.json node_modules/.installed)
  fi
}

ensure_development() {
  ensure_environment dev
  ensure_redis
  ensure_test_tools
  "$venv/bin/python" -m compileall -q "$root"/{arbiter,engine,workers} # Many processes will start.
}

run_development_module() {
  ensure_development
  PYTHONPATH=$root exec "$venv/bin/python" -m "$@"
}
