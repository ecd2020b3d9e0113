#!/usr/bin/env bash
# Installs the package in an empty folder, and uses each entry there. With an argument, installs that instead.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
tools=$checkout/node_modules/.bin
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

package=${1-}
if [[ -z $package ]]; then
  (cd "$checkout" && npm pack --silent --pack-destination "$work" >/dev/null)
  package=$(echo "$work"/*.tgz)
  "$tools/publint" run --strict "$package"
fi

mkdir "$work/app"
cd "$work/app"
cp "$checkout"/test/package/{use.mjs,typed.mts} .
echo '{ "private": true }' >package.json

expect() {
  local wanted=$1 got
  shift
  got=$("$@")
  [[ $got == *"$wanted"* ]] || { printf 'FAILED: %s\nwanted: %s\ngot: %s\n' "$*" "$wanted" "$got" >&2 && exit 1; }
  echo "ok: $*"
}

best=portable
[[ $OSTYPE != linux* ]] || best=native
# A git dependency has to be built, which takes its scripts.
scripts=--ignore-scripts
[[ $package != git+* ]] || scripts=--ignore-scripts=false

npm install --silent --no-audit --prefer-offline "$scripts" "$package"
expect hi npx turnscope run -c 'echo hi'
(($(du -sk node_modules | cut -f1) < 15 * 1024)) || { echo 'FAILED: the installation is over 15 MB' >&2 && exit 1; }
cp node_modules/turnscope/dist/turnscope.mjs ..
expect hi node ../turnscope.mjs run -c 'echo hi'
expect '"exhaustive":true' npx turnscope check --scenario 'the agent loop' --json
expect stateDiagram npx turnscope inspect --format mermaid
expect '"name":"worker"' npx turnscope mcp --profile unrestricted < <(
  echo '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"smoke","version":"1"}}}'
  echo '{"jsonrpc":"2.0","id":1,"method":"tools/list"}'
  sleep 5
)
expect "$best works" node use.mjs
expect "$best works" node -e "new (require('node:worker_threads').Worker)('./use.mjs')"
"$tools/tsc" --noEmit --strict --module nodenext --types node --typeRoots "$checkout/node_modules/@types" typed.mts

# Away from node_modules, a bundle has no koffi.
banner="import { createRequire as requireFor } from 'node:module'; const require = requireFor(import.meta.url);"
"$tools/esbuild" use.mjs --bundle --platform=node --format=esm --banner:js="$banner" --log-level=error --outfile=../bundle.mjs
expect 'portable works' node ../bundle.mjs

npm install --silent --no-audit --prefer-offline "$scripts" --omit=optional
expect 'portable works' node use.mjs
