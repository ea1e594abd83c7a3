#!/usr/bin/env bash
# Remakes shaders/spirv from the GLSL. With --check, fails if that changes anything.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/conda.sh

conda_env shaderc shaderc=2025.3
export SHADERC_LIB_DIR=$tools/shaderc/lib

before=$(mktemp -d)
trap 'rm -rf "$before"' EXIT
mv shaders/spirv/* "$before"
if ! LD_LIBRARY_PATH=$SHADERC_LIB_DIR cargo clippy --release --locked --features compile-shaders -- -D warnings; then
    cp "$before"/* shaders/spirv
    exit 1
fi
if [[ ${1:-} == --check ]]; then
    diff --recursive --brief "$before" shaders/spirv
fi
