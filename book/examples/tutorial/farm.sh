#!/bin/sh
# On a machine with Rust:
cargo nextest archive --archive-file tests.tar.zst

# On each machine of the farm, in a checkout of the project:
cargo nextest run --archive-file tests.tar.zst --workspace-remap . --partition "slice:$MACHINE/$MACHINES"
