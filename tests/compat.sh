#!/usr/bin/env bash
# Checks that what users made with the last release still works with this checkout. `./x compat` runs this.
set -euo pipefail
cd "$(dirname "$0")/.."
release=6782412
package=target/compat
failed=0

if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
    echo "the release $release is not in this clone; run \`git fetch --unshallow\`" >&2
    exit 1
fi

# The release's suites become a package of their own, as a user's are.
rm -rf $package && mkdir -p $package
git archive $release kernels snapshots tests/{gallery,interface,builtins.rs} | tar -x -C $package
cp Cargo.lock $package

# The upgrade steps of CHANGELOG.md: outputs that a `GlobalId` body writes only in part say so.
sed -i.before -E '/^fn (views|checked_gather)\(/,/^\) \{/ s/(#\[result\(len[^)]*)\)/\1, partial)/' $package/tests/gallery/language.rs
sed -i.before -E '/^fn every_other\(/,/\) \{/ s/(#\[result\(len[^)]*)\)/\1, partial)/' $package/tests/interface/comparing.rs
cat >$package/Cargo.toml <<'MANIFEST'
[workspace]

[package]
name = "suites"
edition = "2024"

[dev-dependencies]
kernel-test = { path = "../../runtime", features = ["complex", "png"] }
MANIFEST
for suite in gallery interface builtins; do
    printf '\n[[test]]\nname = "%s"\nharness = false\n' $suite >>$package/Cargo.toml
done

# Blessing would replace the release's snapshots instead of reading them.
unset KERNEL_TEST_BLESS
cargo test --manifest-path $package/Cargo.toml --target-dir "${CARGO_TARGET_DIR:-target}" --no-fail-fast \
    -- --format terse "$@" || failed=1

# `runs` opens the release's results.json and compares the data of its seed, if those files are still the release's.
git diff --exit-code --stat --diff-filter=a $release -- tests/stored || failed=1
cargo test --test runs -- stored:: || failed=1
exit $failed
