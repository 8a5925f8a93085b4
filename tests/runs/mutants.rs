//! `--mutants`.

use crate::support::*;
use std::fs;

const KERNEL: &str = "\
int unused(int a) { return a + 1; }
int one(int n) { return n > -7; } // Only 1 < 2 is \"a + b\".
__kernel void k(__global int *y, int n)
{
    int i = get_global_id(0);
#if 0
    i = i * 2 + 1;
#endif
    n = max(n, 0); // mutants: skip
    if (i < n)
        y[i] += one(n);
}
";

#[test]
fn survivors_are_live_reachable_and_unmarked() {
    let package = Package::new();
    package.write("main.cl", KERNEL);
    let output = package
        .suite("increments --mutants --report report")
        .fails();
    output
        .says("survived: main.cl:2: `>` to `>=`")
        .says("survived: main.cl:2: `7` to `8`")
        .says("6 killed, 2 survived");
    let results = report(&package.root.join("report"));
    let mut lines: Vec<_> = results["mutants"]
        .as_array()
        .unwrap()
        .iter()
        .map(|mutant| mutant["line"].as_u64().unwrap())
        .collect();
    lines.dedup();
    assert_eq!(lines, [2, 5, 10, 11]);
    assert_eq!(
        fs::read_to_string(package.root.join("main.cl")).unwrap(),
        KERNEL
    );

    package.write("main.cl", KERNEL.replace("+= one", "-= one"));
    package
        .suite("increments --mutants")
        .fails()
        .says("must pass before")
        .omits("killed");
}

#[test]
fn a_dropped_barrier_dies_on_ptx() {
    let package = Package::new();
    let lines = [
        "__kernel void k(__global int *y, int n) { __local int t[8]; int i = get_global_id(0), l = get_local_id(0);",
        "if (!l) t[l] = 1;",
    ];
    let marked: String = lines
        .map(|line| format!("{line} // mutants: skip\n"))
        .concat();
    package.write(
        "main.cl",
        marked + "barrier(CLK_LOCAL_MEM_FENCE);\nif (i < n) y[i] += *t; // mutants: skip\n}",
    );
    package
        .suite("increments --mutants --sanitize")
        .passes()
        .says("1 killed, 0 survived");
}

#[test]
fn a_kernel_that_is_only_looked_up_is_not_mutated() {
    let package = Package::new();
    package.write("main.cl", KERNEL);
    package
        .suite("only_looks_up --mutants")
        .fails()
        .says("nothing to mutate");
}

#[test]
fn a_mutant_that_no_test_could_run_is_not_killed_on_oclgrind() {
    let package = Package::new();
    // With `>=`, the kernel calls a function that Oclgrind cannot load.
    let kernel = "kernel void k(global int *y) { *y = 1; if (1 > 1) __builtin_trap(); }";
    package.write("main.cl", kernel);
    package
        .suite("writes_one --skip other --mutants --device oclgrind")
        .finish()
        .says("not tried: main.cl:1: `>` to `>=`: the simulator itself failed")
        .says("1/");
}
