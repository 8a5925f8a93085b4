#!/usr/bin/env bash
# Builds suites for Windows, and checks how they run under Wine on the host's PoCL. `./x wine` runs this.
set -euo pipefail
cd "$(dirname "$0")/../.."
here="$PWD/tests/wine"
work="$PWD/target/wine"
target=x86_64-pc-windows-msvc
mingw=x86_64-w64-mingw32
system="$work/prefix/drive_c/windows/system32"
failed=0

# Microsoft's libraries are not free to fetch, so MinGW's get their names.
make_libraries() {
    export WINDOWS_LIBRARIES="$work/lib"
    mkdir -p "$WINDOWS_LIBRARIES"
    local name
    for name in advapi32 bcrypt dbghelp gcc kernel32 mingw32 mingwex msvcrt ntdll userenv ws2_32; do
        ln -sf "$($mingw-gcc -print-file-name=lib$name.a)" "$WINDOWS_LIBRARIES/$name.lib"
    done
    ln -sf "$($mingw-gcc -print-file-name=crt2.o)" "$WINDOWS_LIBRARIES"
    $mingw-ar rc "$WINDOWS_LIBRARIES/legacy_stdio_definitions.lib"
    $mingw-gcc -c "$here/msvc.c" -o "$WINDOWS_LIBRARIES/msvc.o"
    $mingw-dlltool -d "$here/msvcrt.def" -l "$WINDOWS_LIBRARIES/unwind.lib"
}

start_wine() {
    export WINEPREFIX="$work/prefix" WINEDEBUG=-all
    # Wine would otherwise offer downloads, add to the desktop's menus, and debug every crash.
    export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
    mkdir -p "$WINEPREFIX"
    trap 'wineserver --kill || true' EXIT
    # A server that a suite started would hold its output open.
    wineserver --persistent
    wineboot >"$work/boot.log" 2>&1
    if ! [ -e "$system/bcryptprimitives.dll" ]; then
        $mingw-gcc -shared "$here/bcryptprimitives.c" -o "$system/bcryptprimitives.dll"
    fi

    # Wine's OpenCL.dll calls the host's loader, which is to list PoCL alone.
    rm -rf "$work/vendors" && mkdir "$work/vendors"
    cp "${OCL_ICD_VENDORS:-/etc/OpenCL/vendors}"/*pocl*.icd "$work/vendors"
    export OCL_ICD_VENDORS="$work/vendors/"
    unset OPENCL_DYLIB_PATH
}

make_faults_dll() {
    {
        echo EXPORTS clEnqueueNDRangeKernel
        $mingw-objdump -p "$system/opencl.dll" | grep -ow 'cl[A-Z][A-Za-z0-9]*$' |
            grep -vx clEnqueueNDRangeKernel | sort -u | sed 's/.*/& = opencl.&/'
    } >"$work/faults.def"
    $mingw-gcc -shared "$here/faults.c" "$work/faults.def" -o "$system/faults.dll"
}

# run NAME CODE COMMAND...: keeps the output for the checks that follow, and expects that exit code.
run() {
    log="$work/$1.log"
    local code=0
    timeout 900 "${@:3}" >"$log" 2>&1 || code=$?
    echo "$1: $(sed -n 's/^test result: [a-zA-Z]*\. //p' "$log")"
    [ $code = "$2" ] || fail "the exit code is $code, and not $2"
}

fail() {
    echo "  FAILED: $1; see $log"
    failed=1
}

says() { grep -aqE -- "$1" "$log" || fail "no line matches $1"; }
omits() { if grep -aqE -- "$1" "$log"; then fail "a line matches $1"; fi; }
passes() { says "^test $1(::\S+)? +\.\.\. ok"; }

# fails TEST PATTERN: the pattern is in that test's own message.
fails() {
    local message
    message=$(sed -n "/^---- $1[: ]/,/^  rerun: /p" "$log")
    grep -aqE -- "$2" <<<"$message" || fail "$1 does not fail with $2"
}

check_gallery() {
    # Wine has no Python, which the blur's reference needs.
    run gallery 0 cargo test -q --no-default-features --target $target --test gallery -- --skip libraries::blur --skip libraries::segments
    says '^test result: ok\. [1-9]'
    says '^test .*::on_pocl-.* ok'
}

check_hazards() {
    # `is_killed` needs Unix's `kill`.
    run hazards 101 wine "$hazards" --test-threads 1 --skip is_killed
    fails a_crashes '^error\[crash\].* while running the kernel'
    passes b_passes
    fails c_hangs '^error\[timeout\].* after 2 s while running the kernel'
    passes d_passes
    fails e_prints_without_end '^error\[timeout\].* while running the kernel'
    passes f_passes
    passes has_a_large_stack
    fails aborts '^error\[crash\].* crashed with STATUS_.* \(abort\)'
    fails exits '^error\[crash\].* exited with code 0'
    fails exits 'last words'
    fails prints_forever '^error\[timeout\]'
    # Wine ends only the thread whose stack overflowed, so the headline is not the one of Windows.
    fails overflows_its_stack '^error\[crash\]'
    fails overflows_its_stack 'has overflowed its stack'
    says '^  rerun: .* --case "n=[^"]*,[^"]*"'
    omits "^  rerun: .*'"
}

# PoCL's `basic` device runs a kernel on the caller's thread, which faults.c needs.
check_cause_of_crash() {
    run cause 101 env POCL_DEVICES=basic OPENCL_DYLIB_PATH=faults.dll \
        wine "$hazards" --test-threads 1 a_crashes b_passes
    fails a_crashes '^error\[crash\].* STATUS_ACCESS_VIOLATION \(invalid memory access\) while running the kernel'
    fails a_crashes 'n = 42 \(the smallest failing size found\)'
    passes b_passes
}

check_standard_harness() {
    run standard 101 cargo test -q --no-default-features --target $target --example standard -- --format pretty
    passes tests::private_items_passes
    says '^test result: FAILED\. 3 passed; 4 failed; 2 ignored'
    says '^error\[crash\]'
    says '^error\[timeout\]'
    says '^error\[mismatch\]'
    says '^  rerun: [$]env:KERNEL_TEST_.*; Remove-Item env:KERNEL_TEST_'
}

for program in wine wineserver $mingw-gcc; do
    command -v "$program" >/dev/null && continue
    echo "$program is missing: install Wine and MinGW-w64" >&2
    exit 1
done
make_libraries
start_wine
make_faults_dll

export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER="$here/link.sh" CARGO_PROFILE_DEV_DEBUG=false
# A suite asks $CARGO for its own name, and the host's cargo cannot read a Windows path.
export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUNNER='env -u CARGO wine'
# With a test in the same command, the dependencies get one set of features, and are built once.
cargo build -q --no-default-features --target $target --test gallery --bin hazards
hazards="${CARGO_TARGET_DIR:-target}/$target/debug/hazards.exe"

check_gallery
echo "the other suites have tests that fail on purpose"
check_hazards
check_cause_of_crash
check_standard_harness
[ $failed = 0 ] && echo "every check passed under $(wine --version)"
