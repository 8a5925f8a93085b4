//! Coverage, the search that it steers, and the summary of what a run has checked. All of it needs the simulator, `ptx`.

use crate::support::*;
use crate::verdicts::check_run;
use std::fs;

const HEADER: &str = "\
int step_for(int n) {
    if (n > 1000)
        return 2;
    return 1;
}
";
const KERNEL: &str = "\
#include \"my headers/step.h\"
kernel void k(global int *y, int n) {
    int i = get_global_id(0);
    if (n < 0) {
        y[0] = n + 5;
    }
    if (i < n) y[i] += step_for(n);
}
";

fn package() -> Package {
    let package = Package::new();
    package
        .write("main.cl", KERNEL)
        .write("my headers/step.h", HEADER);
    package
}

#[test]
fn ptx_lists_the_lines_that_never_ran() {
    let package = package();
    package
        .suite("increments --device CPU,ptx")
        .passes()
        .says("kernel lines run: 7 of 9 (77%); `--coverage` lists");
    package
        .suite("increments")
        .passes()
        .says("not checked for races")
        .omits("kernel lines");
    package
        .suite("increments --device CPU --clang /bin/true")
        .fails()
        .says("needs clang");
    package
        .suite("increments")
        .env("PATH", "")
        .passes()
        .says("`apt install clang`");
    let listed = package.suite("increments --coverage").passes();
    listed
        .says("main.cl:5: y[0] = n + 5;")
        .says("step.h:3: return 2;")
        .says("the same way on line 4");
    assert_eq!(
        listed.text.matches("never ran").count(),
        2,
        "{}",
        listed.text
    );
    package.suite("increments --min-coverage 77").passes();
    package
        .suite("increments --min-coverage 78%")
        .fails()
        .says("asks for 78%");
    package
        .suite("increments --min-coverage 101")
        .fails()
        .says("from 0 to 100");
}

#[test]
fn a_report_merges_ptx_counts_and_forgets_those_of_an_edited_file() {
    let package = package();
    let tracefile = || fs::read_to_string(package.root.join("report/lcov.info")).unwrap();
    package
        .suite("increments --coverage --report report")
        .passes()
        .says("report/index.html");
    let first = tracefile();
    assert!(
        first.contains("DA:5,0\n")
            && first.contains("BRDA:4,0,")
            && first.matches("SF:/").count() == 2,
        "{first}"
    );
    // Each process of nextest adds one test, and a run without the flag loses nothing.
    package
        .suite("--exact increments::on_ptx-sim0 --coverage --report report")
        .env("NEXTEST", "1")
        .passes();
    package
        .suite("increments --device ptx --report report")
        .passes();
    assert_eq!(tracefile(), first);
    clean("genhtml")
        .args(["-q", "--branch-coverage", "-o", "html", "report/lcov.info"])
        .current_dir(&package.root)
        .passes();

    package.write("main.cl", format!("\n{KERNEL}"));
    package
        .suite("increments --coverage --report report")
        .passes();
    assert!(tracefile().contains("DA:6,0\n") && tracefile().matches("SF:/").count() == 2);
}

#[test]
fn mutants_of_lines_that_ptx_never_ran_are_skipped() {
    let output = package()
        .suite("increments --device ptx --mutants")
        .finish();
    output
        .says("of main.cl:5, which never ran")
        .omits("survived: main.cl:5")
        .omits("of main.cl:7");
}

#[test]
fn the_search_on_ptx_reaches_branches_that_no_plan_does() {
    check_run(
        &mut suite(
            VERDICTS,
            "--device ptx steered:: --skip wrong_on --skip two_tops",
        ),
        6,
    );
    check_run(&mut suite(VERDICTS, "--device CPU two_tops"), 1);
    suite(VERDICTS, "--device ptx right_behind --min-coverage 100").passes();
    suite(VERDICTS, "--device ptx out_of_reach --min-coverage 100").fails();
}

#[test]
fn a_real_device_runs_what_ptx_has_found() {
    suite(VERDICTS, "--device CPU wrong_on_the_device").passes();
    let failed = suite(VERDICTS, "--device CPU,ptx wrong_on_the_device").fails();
    assert!(
        failed
            .says("n = 1369")
            .rerun_line()
            .contains(&format!("::on_{}", cpu()))
    );
}

#[test]
fn the_summary_names_what_ptx_could_not_run() {
    suite(VERDICTS, "--device CPU,ptx own::simulated_next_test")
        .passes()
        .says("): own::simulated_next_test_passes\n");
    suite(FAULTS, "--device CPU,ptx right")
        .passes()
        .omits("not simulated")
        .omits("not checked");
}
