#!/usr/bin/env bash
# Stands in for Microsoft's link.exe, with the libraries that run.sh has put in $WINDOWS_LIBRARIES.
set -euo pipefail
exec "$(rustc --print target-libdir)/../bin/rust-lld" -flavor link -lldmingw "$@" \
    /libpath:"$WINDOWS_LIBRARIES" /entry:mainCRTStartup /alternatename:__image_base__=__ImageBase \
    crt2.o msvc.o unwind.lib mingw32.lib mingwex.lib gcc.lib
