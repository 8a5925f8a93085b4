//! From a failure to a fix: case words, regressions, `--in-process` and `--export`.

use crate::support::*;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const RIGHT: &str =
    "kernel void k(global int *y, int n) {\n    int i = get_global_id(0);\n    y[i] += 1;\n}\n";

pub fn word_of(output: &Output) -> String {
    let (_, rest) = output
        .rerun_line()
        .split_once("--case ")
        .expect("a rerun line has a case");
    rest.split(' ').next().unwrap().to_owned()
}

#[test]
fn a_word_gives_its_case_under_any_seed_and_as_a_regression() {
    let package = Package::new();
    // No seed finds this by itself, since the kernel's text does not hold the size.
    let wrong = RIGHT.replace(
        "+= 1",
        "+= 1 + (n * n == 18671041); if (!i) printf(\"n is %d\\n\", n)",
    );
    package.write("main.cl", wrong);
    package.suite("kept").passes();
    let found = package.suite("kept::top=9000 --case n=4321").fails();
    let word = word_of(&found);
    found.says(&format!("regressions = [\"{word}\"]"));
    let again = package
        .suite(&format!(
            "kept::top=9000 --seed 5 --nocapture --case {word}"
        ))
        .fails();
    assert_eq!(again.text.matches("n is ").count(), 1);
    let table = |output: &Output| output.text.split("index").nth(1).unwrap().to_owned();
    assert_eq!(table(&again), table(&found));

    let with_word = || {
        let mut command = package.suite("kept --seed 9");
        command.env("KEPT", &word);
        command
    };
    with_word()
        .fails()
        .says("1 passed; 1 failed")
        .says("n = 4321");
    package.write("main.cl", RIGHT);
    with_word().passes();
    package
        .suite("kept::top=9000")
        .env("KERNEL_TEST_CASE", &word)
        .passes()
        .says("1 passed");
}

#[test]
fn a_case_that_cannot_be_had_is_an_error() {
    let package = Package::new();
    package.write("main.cl", RIGHT.replace("+= 1", "+= 2"));
    let word = word_of(&package.suite("kept::top=10:: --case n=3").fails());
    package.write("main.cl", RIGHT);
    for damaged in [&word[..word.len() - 1], &word.replace("n=3", "n=4"), "n=3,"] {
        package
            .suite(&format!("kept --case {damaged}"))
            .fails()
            .says("damaged or cut short");
        package
            .suite("kept")
            .env("KEPT", damaged)
            .fails()
            .says("damaged or cut short");
    }
    package
        .suite(&format!("kept --case {}", word.replace("v1", "v2")))
        .fails()
        .says("format version 2");
    package
        .suite("kept::top=10:: --case n=11")
        .fails()
        .says("n = 11 is outside its range, `#[sizes(1..=10)]`");
    package
        .suite("kept --case m=3")
        .fails()
        .says("none of the selected tests");
    package
        .suite("kept writes_one --case n=3")
        .passes()
        .says("2 passed");
    let foreign = word_of(&suite(VERDICTS, "--device CPU both_large").fails());
    package
        .suite("kept")
        .env("KEPT", foreign)
        .fails()
        .says("fits no test of this function");
}

#[test]
fn a_crash_has_a_word_too() {
    let word = word_of(&suite(HAZARDS, "--device CPU a_crashes").fails());
    assert!(word.starts_with("n=42,"), "{word}");
    suite(HAZARDS, &format!("--device CPU a_crashes --case {word}"))
        .fails()
        .says("error[crash]");
}

#[test]
fn in_process_takes_exactly_one_test() {
    suite(FAULTS, "--device CPU --in-process scaled shifted")
        .fails()
        .says("2 tests are selected");
    suite(FAULTS, "--device CPU --in-process no_such_test")
        .fails()
        .says("no test is selected");
    suite(FAULTS, "--device CPU --exact right")
        .env("KERNEL_TEST_IN_PROCESS", "1")
        .passes()
        .says("1 passed");
}

#[test]
fn in_process_reports_the_findings_of_oclgrind() {
    suite(BUGS, "--device oclgrind --in-process carry_race::is=bad")
        .fails()
        .says("error[race]");
}

#[test]
fn gdb_stops_in_the_body_and_at_a_line_of_the_kernel_on_pocl() {
    let package = Package::new();
    package.write("main.cl", RIGHT);
    let mut gdb = clean("gdb");
    gdb.args(["-batch", "-ex", "set breakpoint pending on"]);
    for command in [
        "tbreak project::kept",
        "tbreak main.cl:3",
        "run",
        "print n",
        "continue",
        "print i",
        "continue",
    ] {
        gdb.args(["-ex", command]);
    }
    gdb.args([
        "--args",
        PROJECT,
        "--in-process",
        "kept::top=10::",
        "--case",
        "n=1",
        "--device",
        "pocl",
    ])
    .env("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable")
    .env("CARGO_MANIFEST_DIR", &package.root)
    .current_dir(&package.root)
    .passes()
    .says("$1 = 1")
    .says("y[i] += 1;")
    .says("$2 = 0")
    .says("1 passed");
}

/// Compiles an export as strictly as a vendor might, and gives the command that runs it.
pub fn compiled(folder: &Path) -> Command {
    clean("cc")
        .args("-std=c99 -Wall -Wextra -pedantic -Werror main.c -lOpenCL".split(' '))
        .current_dir(folder)
        .passes();
    let mut program = clean(folder.join("a.out"));
    program.current_dir(folder);
    program
}

pub fn only_folder(parent: &Path, name: &str) -> PathBuf {
    let mut folders: Vec<PathBuf> = fs::read_dir(parent)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    folders.retain(|folder| folder.to_string_lossy().contains(&format!(".{name}.")));
    assert_eq!(folders.len(), 1, "exports of {name}");
    folders.remove(0)
}

#[test]
fn slow_the_export_of_each_known_fault_shows_it_or_says_why_not_on_pocl() {
    let parent = TempDir::new().unwrap();
    let results = suite(BUGS, "--device pocl is=bad --skip wait_on --export")
        .arg(parent.path())
        .results();
    let mut mismatches = 0;
    for test in results.iter().filter(|test| test["status"] == "failed") {
        let fault = test["name"].as_str().unwrap().split("::").next().unwrap();
        let folder = only_folder(parent.path(), fault);
        let mut program = compiled(&folder);
        let output = program.finish();
        // No program can arrange for two threads to meet, or for what local memory holds at the start.
        if test["kind"] == "mismatch" && !["non_atomic_counter", "uninit_local"].contains(&fault) {
            assert!(!output.says(": expected ").passed);
            mismatches += 1;
        } else if output.passed {
            output.says("cannot");
        }
        let mended = read(&format!("kernels/bugs/{}/good.cl", fault.replace('_', "-")));
        fs::write(folder.join("kernel.cl"), mended).unwrap();
        program.passes();
    }
    assert!(mismatches >= 11, "{mismatches}");
}

#[test]
fn an_export_passes_all_that_a_test_can_and_keeps_a_users_edits() {
    let package = Package::new();
    let kernels = "#include \"item.h\"
        kernel void first(global const int *part, global int *nothing, int scale, int2 pair, local int *tile, global int *between) {
            tile[get_local_id(0)] = get_global_id(0) == 1 ? part[1] : scale * pair.y + (nothing != 0);
            barrier(CLK_LOCAL_MEM_FENCE);
            between[2 * get_global_id(1) + get_local_id(0)] = tile[get_local_id(0)];
        }
        kernel void second(read_only image2d_t image, sampler_t sampler, global int *between, global Item *items, global uchar *bag) {
            items->place = (float3)(read_imagef(image, sampler, (int2)1).x + 0.4f, between[4], between[5] + ERROR);
            items->id = sizeof(NOTE) > 9 ? -2 : 0;
            bag[0] = 9; bag[1] = 7;
        }";
    package.write(
        "my headers/item.h",
        "typedef struct { ushort weight; float3 place; short id; } Item;",
    );
    package.write("main.cl", kernels.replace("ERROR", "0.6f"));
    let export = || package.suite("everything --export out").fails();
    export().says("  export  out/");
    let folder = only_folder(&package.root.join("out"), "everything");
    let mut program = compiled(&folder);
    let output = program.finish();
    assert!(
        !output
            .says("items[0].place.z: expected 15, got 15.6")
            .says("wrong places in items: 1")
            .says("??/")
            .passed
    );
    export().says("  export  out/");

    let mended = fs::read_to_string(folder.join("kernel.cl"))
        .unwrap()
        .replace("0.6f", "0");
    fs::write(folder.join("kernel.cl"), &mended).unwrap();
    program.passes().says("passed");
    program
        .arg("no such device")
        .fails()
        .says("there is no device");
    export().says("kernel.cl has been edited");
    assert_eq!(
        fs::read_to_string(folder.join("kernel.cl")).unwrap(),
        mended
    );
    package
        .suite("everything --export main.cl/out")
        .fails()
        .says("cannot export to main.cl/out");
}

#[test]
fn an_export_bounds_a_complex_number_by_its_modulus() {
    let parent = TempDir::new().unwrap();
    suite(VERDICTS, "--device CPU outside_the_circle --export")
        .arg(parent.path())
        .fails();
    let folder = only_folder(parent.path(), "complex");
    let mut program = compiled(&folder);
    program.fails().says("y[0].re: expected 1");
    let kernel = fs::read_to_string(folder.join("kernel.cl")).unwrap();
    fs::write(folder.join("kernel.cl"), kernel.replace("+ by", "+ 0.007f")).unwrap();
    program.passes();
}

#[test]
fn a_case_that_passes_alone_is_not_given_to_rerun() {
    let output = suite(VERDICTS, "--device CPU left_by_earlier_cases").fails();
    output
        .says("this case passes when it runs alone")
        .omits("--case")
        .omits("regressions");
}

#[test]
fn an_export_shows_what_oclgrind_found() {
    let parent = TempDir::new().unwrap();
    suite(VERDICTS, "--device oclgrind exported:: --export")
        .arg(parent.path())
        .fails();
    for (test, finding) in [
        ("rotation_is_race", "data race"),
        ("read_past_the_end_is_out_of_bounds", "Invalid read"),
        ("local_is_uninitialised", "Uninitialized value"),
    ] {
        let folder = only_folder(parent.path(), test);
        compiled(&folder)
            .arg("OCLGRIND")
            .finish()
            .says("using device");
        let mut oclgrind = clean("oclgrind");
        oclgrind
            .args(["--data-races", "--uninitialized", "./a.out"])
            .current_dir(&folder)
            .env_remove("OCL_ICD_VENDORS");
        oclgrind.finish().says(finding).omits("FATAL");
    }
}
