#!/bin/sh
# Rebuilds the fixtures in this directory from src/.
# Needs Debian's clang-19, lld-19, clang-tools-19, llvm-19 and binutils, and Python 3.
set -eu
cd "$(dirname "$0")"
PATH=/usr/lib/llvm-19/bin:$PATH
# A fixed name, since clang hashes its command line into symbols.
work=.work
mkdir "$work"
trap 'rm -rf "$work"' EXIT

hip() { clang -x hip -nogpuinc -nogpulib -O2 -fno-ident -fuse-cuid=hash -fPIC "$@"; }
device() { hip --offload-device-only --no-gpu-bundle-output --offload-arch=gfx942 "$@"; }
link() { ld.lld -shared --strip-all "$@"; }
both="--offload-arch=gfx942 --offload-arch=gfx1100"

# Code objects, named as rocprofv3 dumps them, and a trace of their kernels.
mkdir -p att
device src/scale.hip -o att/app_gfx942_code_object_id_1.out
device src/fill.hip -o att/app_gfx942_code_object_id_2.out
device -DNO_MAP src/fill.hip -o no-map.co
python3 make_trace.py att/ui_output_agent_1_dispatch_1

# Two instrumented modules in one code object: the linker joins their maps.
device -S src/scale.hip -o scale.s
device -S src/fill.hip -o "$work/fill.s"
for source in scale.s "$work/fill.s"; do
    llvm-mc -triple amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj "$source" \
        -o "$work/$(basename "$source" .s).gpu.o"
done
link "$work/scale.gpu.o" "$work/fill.gpu.o" -o joined.co

# Offload bundles, alone and in host libraries of two translation units.
hip --offload-device-only $both src/scale.hip -o scale.hipfb
hip --offload-device-only $both --offload-compress src/scale.hip -o scale-compressed.hipfb
hip -c $both src/scale.hip -o "$work/scale.o"
hip -c $both src/fill.hip -o "$work/fill.o"
link "$work/scale.o" "$work/fill.o" -o app.so
hip -c $both --offload-compress src/scale.hip -o "$work/scale.o"
hip -c $both --offload-compress -DNO_MAP src/fill.hip -o "$work/fill.o"
link "$work/scale.o" "$work/fill.o" -o app-compressed.so
hip -c -fgpu-rdc --offload-arch=gfx942 src/fill.hip -o fill-rdc.o

# Compiler output and dumps.
device -S -DNO_NOP src/fill.hip -o fill-no-nop.s
device -S -emit-llvm src/scale.hip -o scale.ll
cp att/app_gfx942_code_object_id_1.out "$work/scale.co"
llvm-objcopy --dump-section=.sqtt_funcmap=scale.funcmap "$work/scale.co"
(cd "$work" && llvm-objdump -s -j .sqtt_funcmap scale.co) > scale.objdump.txt
(cd "$work" && llvm-objdump -d scale.co) > scale.disassembly.txt
readelf -p .sqtt_funcmap "$work/scale.co" > scale.readelf.txt
llvm-readelf -p .sqtt_funcmap "$work/scale.co" > scale.llvm-readelf.txt
chmod a-x ./*.co ./*.so ./*.hipfb att/*.out
