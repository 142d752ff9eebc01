#!/bin/sh
# Runs targets of targets.rs under libFuzzer, on stable Rust. Only our own code is instrumented, so
# the dependencies that are already built are reused.
#
#   LIBFUZZER=/usr/lib/llvm-22/lib/libFuzzer.a tests/fuzz/guided.sh SECONDS TARGET...
#
# Debian has that library in libfuzzer-22-dev. Each target's corpus, log and failing inputs stay in
# target/fuzz/TARGET, and a later run goes on from that corpus.
set -eu
: "${LIBFUZZER:?set it to the path of libFuzzer.a}"
seconds=${1:?give the seconds for each target, and then the targets}
shift
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$root/target/fuzz

rm -rf "$work/crate"
mkdir -p "$work/crate"
cd "$work/crate"
cp -R "$root/src" "$root/hooks" "$root/tests" "$root/config.example.toml" .
for file in Cargo.toml Cargo.lock; do
    sed 's/^name = "afterword"$/name = "guided"/' "$root/$file" >"$file"
done
cp tests/fuzz/targets.rs tests/fuzz/guided.rs src
{
    echo '#![no_main] #![allow(unused)] mod guided; mod targets;'
    grep '^mod ' "$root/src/main.rs" | grep -v 'mod fuzz;'
} >src/main.rs
cargo rustc --bin guided --target-dir "$root/target" -- \
    -C passes=sancov-module \
    -C llvm-args=-sanitizer-coverage-level=3 \
    -C llvm-args=-sanitizer-coverage-inline-8bit-counters \
    -C llvm-args=-sanitizer-coverage-pc-table \
    -C llvm-args=-sanitizer-coverage-trace-compares \
    -C link-arg="$LIBFUZZER" -C link-arg=-lstdc++

status=0
for target in "$@"; do
    case $target in
    payload) samples=tests/fixtures/recorded/payloads ;;
    transcript) samples=tests/fixtures/recorded/scenarios ;;
    export) samples=tests/fixtures/version-1 ;;
    *) samples=tests/fuzz/samples ;;
    esac
    out=$work/$target
    mkdir -p "$out/corpus"
    TARGET=$target "$root/target/debug/guided" -max_total_time="$seconds" -max_len=8192 \
        -timeout=20 -artifact_prefix="$out/" "$out/corpus" "$samples" >"$out/log" 2>&1 || status=1
    echo "$target: $(tail -n 1 "$out/log")"
done
exit $status
