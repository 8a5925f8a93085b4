//! `book/examples/guides`, run as the guides say. The outputs that they show are these.

use crate::pages::{shows, typed};
use crate::support::*;
use std::fs;

/// Packages of one name would overwrite each other's binaries.
fn guides(name: &str) -> Package {
    let package = example("guides");
    edit(&package, "Cargo.toml", "\"guides\"", &format!("{name:?}"));
    package
}

/// The first report, from its headline to its `rerun` line.
pub fn failure(output: &Output) -> String {
    let text = output.masked();
    let report = &text[text.find("error[").unwrap()..];
    let rerun = report.find("  rerun: ").unwrap();
    report[..rerun + report[rerun..].find('\n').unwrap()].to_owned()
}

/// The first report, without the lines that repeat its case.
pub fn finding(output: &Output) -> String {
    without_repeats(&failure(output))
}

pub fn without_repeats(report: &str) -> String {
    let is_repeat = |line: &str| line.starts_with("  keep:") || line.starts_with("  rerun:");
    lines_of(report, |line| !is_repeat(line))
}

fn lines_of(text: &str, is_wanted: impl Fn(&str) -> bool) -> String {
    let lines: Vec<_> = text.lines().filter(|line| is_wanted(line)).collect();
    lines.join("\n")
}

#[test]
fn slow_every_example_passes_until_its_kernel_is_broken() {
    let package = guides("every-guide");
    let all = package.shell("cargo test --test kernels").passes();
    let listed = all.says(" 1 ignored").omits("warning").masked();
    all.says("test sweeps::tile_sums::T=f64::tile=32::");
    let is_measure = |line: &str| line.starts_with("accuracy::small_sin::");
    shows("accuracy", &lines_of(&listed, is_measure));

    package.shell("python3 python/save_data.py").passes();
    package.shell("cargo test --test kernels files").passes();

    edit(
        &package,
        "kernels/row_sums.cl",
        "row * a_pitch",
        "row * cols",
    );
    let pitch = package.shell("cargo test --test kernels row_sums").fails();
    shows("pitch", &finding(&pitch));

    all.says("test tuning::fill::small::")
        .says("test tuning::fill::large::");
    assert_eq!(listed.matches("test tuning::sampled::").count(), 20);

    edit(&package, "kernels/glow.cl", "int col", "uint col");
    let glow = package.shell("cargo test --test kernels glow").fails();
    glow.says("error[mismatch]");

    time_the_variants(&package);
    review_a_snapshot(&package);
    test_in_src(&package);
}

/// Nothing here depends on how long anything takes.
fn time_the_variants(package: &Package) {
    let store = "cargo test --test kernels -- transpose --time --report before";
    let timed = package
        .shell(typed("guides/timing", store))
        .passes()
        .masked();
    let shown = read("book/src/pictures/times.txt");
    let wording = |table: &str| {
        let is_word = |word: &&str| {
            !word.starts_with(|first: char| first.is_ascii_digit())
                && !["s", "ms", "us"].contains(word)
        };
        let words = table.split_whitespace().filter(is_word);
        let mut words: Vec<_> = words.map(str::to_owned).collect();
        words.sort();
        words
    };
    let table = &timed[timed.find("timing::transpose on ").unwrap()..];
    assert_eq!(
        wording(table.split("\n\n").next().unwrap()),
        wording(&shown),
        "the table is stale; run `./x pictures`"
    );

    let compare = "cargo test --test kernels -- transpose --baseline before";
    package
        .shell(&format!(
            "{} --max-slowdown 1e9",
            typed("guides/timing", compare)
        ))
        .passes()
        .omits("warning");
}

fn review_a_snapshot(package: &Package) {
    for line in [
        "git init",
        typed(
            "guides/references",
            "echo '*.snap diff=snapshot' >> .gitattributes",
        ),
        typed(
            "guides/references",
            "git config diff.snapshot.textconv 'python3 python/show_snapshot.py'",
        ),
        "git add snapshots",
    ] {
        package.shell(line).passes();
    }

    edit(package, "kernels/smooth.cl", "0.25f", "0.125f");
    edit(package, "kernels/smooth.cl", "0.5f", "0.75f");
    let changed = package.shell("cargo test --test kernels spike").fails();
    changed.says("error[mismatch]");
    let bless = "cargo test --test kernels -- --bless spike";
    package.shell(typed("guides/references", bless)).passes();
    let diff = package
        .shell("git diff --no-color --no-ext-diff snapshots")
        .passes();
    shows(
        "snapshot-diff",
        &lines_of(&diff.stdout, |line| line.contains("y = ")),
    );
}

fn test_in_src(package: &Package) {
    let passed = package
        .shell("cargo test --lib -- --test-threads 1")
        .passes();
    passed.says("test tests::clip ... ok");
    edit(package, "kernels/clip.cl", "(short)-limit", "(short)0");
    let failed = package.shell("cargo test --lib").fails();
    package
        .shell(failed.rerun_line())
        .fails()
        .says("limit=100")
        .omits("limit=30000");
}

#[test]
fn the_examples_that_need_oclgrind_and_rusticl_beside_pocl() {
    let package = guides("three-drivers");
    let run = |test: &str, devices: &str| {
        package
            .shell(&format!(
                "cargo test --test kernels -- {test} --device {devices}"
            ))
            .passes()
    };
    run("devices_agree --ignored", "pocl,oclgrind,rusticl").says("3 passed");
    run("count_odd", "pocl,rusticl").says("known failure (");
}

#[test]
fn slow_a_failure_is_debugged_and_kept_on_pocl() {
    const KERNEL: &str = "kernels/window.cl";
    let package = guides("debugging");
    let run = |line: &str| package.shell(typed("tutorial/debugging", line));
    let failed = run("cargo test --test window").fails();
    shows("window", &failure(&failed));
    run("cargo test --test window -- --case n=301")
        .fails()
        .says("n = 301");

    let store = "    y[i] = sum;";
    let print = r#"printf("item %u adds %u to %u\n", i, first, last);"#;
    let printing = format!("{}\n{store}", typed("tutorial/debugging", print));
    edit(&package, KERNEL, store, &printing);
    let printed = package.shell(failed.rerun_line()).fails();
    shows(
        "window-printf",
        &lines_of(&printed.stdout, |line| line.contains(" adds ")),
    );
    edit(&package, KERNEL, &printing, store);

    let built = run("cargo test --test window --no-run").passes();
    let (_, binary) = built.text.trim_end().rsplit_once('(').unwrap();
    let mut gdb = clean("gdb");
    for command in [
        "set breakpoint pending on",
        "break window.cl:8",
        "run",
        "print first",
        "break window::window_sum",
    ] {
        gdb.args(["-ex", typed("tutorial/debugging", command)]);
    }
    let stopped = gdb
        .args(["-batch", "--args", binary.trim_end_matches(')')])
        .args(
            typed(
                "tutorial/debugging",
                "--in-process --device pocl --case n=3",
            )
            .split(' '),
        )
        .env_remove("CARGO_MANIFEST_DIR")
        .env("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable")
        .current_dir(&package.root)
        .passes();
    stopped
        .says("for (uint k = first;")
        .says("$1 = {{{4294967295, ")
        .says("file tests/window.rs, line");

    run("cargo test --test window -- --export bug").fails();
    let exported = run("cd bug/window.*\ncc main.c -lOpenCL && ./a.out").fails();
    let (_, verdict) = exported.stdout.split_once("using device ").unwrap();
    shows("window-export", verdict.split_once('\n').unwrap().1);

    let (_, keep) = failed.text.split_once("keep:  add `").unwrap();
    let (keep, _) = keep.split_once('`').unwrap();
    let keys = "source = \"kernels/window.cl\", global = n, local = 4";
    let kept = format!("\n    {},\n    {keep},\n", keys.replace(", ", ",\n    "));
    edit(&package, "tests/window.rs", keys, &kept);
    let test = fs::read_to_string(package.root.join("tests/window.rs")).unwrap();
    shows(
        "window-kept",
        &test[test.find("#[").unwrap()..test.find("fn ").unwrap()],
    );
    package
        .shell("cargo test --test window -- --seed 7")
        .fails()
        .says("x = [1, 1, 1]");
    edit(
        &package,
        KERNEL,
        "max(i - 1, 0u)",
        typed("tutorial/debugging", "max(i, 1u) - 1"),
    );
    run("cargo test --test window").passes();
}
