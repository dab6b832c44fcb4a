#!/bin/sh
# Runs Ferrule's tests on every device, then its benchmark beside NVIDIA's OpenCL. Needs only an OpenCL loader.
#
#   run.sh                     both, leaving bench.json in the current directory
#   run.sh test [FILTER...]    the tests
#   run.sh bench [OPTION...]   the benchmark; see `run.sh bench --help`
set -u
here=$(dirname "$(readlink -f "$0")")

# The tests left out need the source tree or developers' tools.
tests() { "$here/driver-tests" --skip examples:: --skip simulated:: --skip ptxas --skip libllvm "$@"; }

case "${1:-}" in
test) shift && tests "$@" ;;
bench) shift && "$here/ferrule-bench" "$@" ;;
"")
    tests
    status=$?
    "$here/ferrule-bench" --json bench.json && exit $status
    ;;
*) echo "usage: $0 [test [FILTER...] | bench [OPTION...]]" >&2 && exit 2 ;;
esac
