//! Choosing devices and tests, and what is printed.

use crate::support::*;

#[test]
fn selectors_choose_devices() {
    let listed = |selector: &str| {
        suite(FAULTS, &format!("--list right --device {selector}"))
            .passes()
            .text
    };
    let ours = format!("right::on_{}: test", cpu());
    let index = suite(FAULTS, "--list-devices --device CPU")
        .passes()
        .text
        .split_whitespace()
        .nth(1)
        .unwrap()
        .to_owned();
    for selector in [
        "cpu",
        &cpu().to_uppercase().replace("CPU", "cPu"),
        &index,
        "not:gpu",
    ] {
        assert!(listed(selector).contains(&ours), "{selector}");
    }
    assert!(!listed("not:CPU").contains(&ours) && !listed("cpu").contains("oclgrind"));
    suite(FAULTS, "right")
        .env("KERNEL_TEST_DEVICE", "cpu,voodoo")
        .fails()
        .says("no device matches `voodoo`")
        .says(cpu());
    suite(FAULTS, "right --device cpu,not:cpu")
        .fails()
        .says("no device is left");
    suite(FAULTS, "right --device ,").fails().says("empty term");
}

#[test]
fn without_a_device_nothing_passes() {
    let run = |flags| {
        let mut command = suite(FAULTS, flags);
        command
            .env("OCL_ICD_VENDORS", "/nonexistent")
            .env_remove("OPENCL_DYLIB_PATH");
        command
    };
    run("right")
        .fails()
        .says("no OpenCL device was found")
        .says("pocl-opencl-icd");
    run("right")
        .env("KERNEL_TEST_ALLOW_NO_DEVICE", "1")
        .passes()
        .says("ignored (no OpenCL device)");
    run("--exact right::on_CPU").fails().says("has gone");
    run("--sanitize --oclgrind /nonexistent")
        .fails()
        .says("apt install oclgrind");
}

#[test]
fn a_driver_registered_twice_is_one_device() {
    let vendors = copy_of_drivers(&["a", "b"]);
    assert_eq!(
        suite(FAULTS, "--list right")
            .env("OCL_ICD_VENDORS", vendors.path())
            .passes()
            .text,
        suite(FAULTS, "--list right").passes().text
    );
}

#[test]
fn libtest_flags_work() {
    suite(
        HAZARDS,
        "--device CPU b_passes d_passes f_passes --skip f_ --test-threads 3",
    )
    .passes()
    .says("2 passed; 0 failed; 0 ignored");
    suite(HAZARDS, "--exact waits")
        .passes()
        .says("ignored (it never ends)")
        .says("1 x it never ends");
    suite(HAZARDS, "--list --ignored --format terse --device CPU")
        .passes()
        .says("waits: test")
        .omits("exits");
    suite(HAZARDS, "soak --include-ignored --device CPU -q")
        .env("RUST_TEST_THREADS", "1")
        .passes()
        .says("1 passed");
    suite(HAZARDS, "is_isolated --color always --shuffle")
        .passes()
        .says("\x1b[");
    suite(HAZARDS, "is_isolated")
        .env("NO_COLOR", "1")
        .env("KERNEL_TEST_SEED", "")
        .passes()
        .omits("\x1b[");
    suite(FAULTS, "does_not_panic --exclude-should-panic")
        .passes()
        .says("running 0 tests");
    suite(HAZARDS, "--seed x").fails().says("`random`");
}

#[test]
fn output_is_captured_and_never_splits_a_result_line() {
    suite(PROJECT, "shows_data").passes().omits("[");
    for flag in ["--nocapture", "--no-capture", "--show-output"] {
        suite(PROJECT, &format!("shows_data {flag}"))
            .passes()
            .says("\n1 0 [")
            .says("test shows_data::a=2.5 ... ok\n");
    }
    let json = suite(
        FAULTS,
        "--device CPU prints hostile --nocapture -Z unstable-options --format json",
    )
    .fails();
    assert!(
        json.stdout
            .lines()
            .all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()),
        "{}",
        json.stdout
    );
    json.says("kernel says <1>").says("rust says");
}

#[test]
fn the_seed_alone_decides_the_data() {
    let data = |flags: &str| {
        suite(PROJECT, &format!("shows_data --nocapture {flags}"))
            .passes()
            .stdout
            .split("running")
            .next()
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        data("--seed 7"),
        data("--seed 7 --test-threads 1 --device CPU")
    );
    assert_ne!(data("--seed 7"), data("--seed 8"));
    assert!(data("--thorough").len() > 3 * data("").len());
    suite(PROJECT, "shows_data --seed random")
        .passes()
        .says("\nseed ");
}

#[test]
fn the_number_of_listed_mismatches_is_a_setting() {
    suite(FAULTS, "--device CPU only_when_large")
        .fails()
        .says("and 132 more");
    suite(FAULTS, "--device CPU only_when_large --max-mismatches 2")
        .fails()
        .says("and 140 more");
}

#[test]
fn arguments_are_set_only_when_they_change() {
    assert_eq!(
        Spy::new().count(
            "clSetKernelArg",
            &mut Package::new().suite("sets_arguments")
        ),
        7
    );
}

#[test]
fn a_folder_whose_name_is_not_text_works() {
    use std::os::unix::ffi::OsStrExt;
    let package = Package::new();
    let folder = package.root.join(std::ffi::OsStr::from_bytes(b"\xff"));
    let mut run = suite(FAULTS, "--device CPU scattered --cache");
    run.arg(&folder).arg("--report").arg(&folder);
    run.fails().says("error[mismatch]");
    assert!(folder.join("buffers").is_dir());
}

#[test]
fn a_closed_stdout_costs_neither_verdict_nor_report() {
    for (test, passes) in [("right", true), ("scattered", false)] {
        let folder = tempfile::TempDir::new().unwrap();
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut run = suite(FAULTS, &format!("--device CPU {test} --report"));
        let output = run.arg(folder.path()).stdout(writer).finish();
        assert_eq!(output.omits("panicked").passed, passes);
        assert_eq!(report(folder.path())["tests"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn an_exact_name_may_be_that_of_a_function() {
    suite(FAULTS, "--device CPU --exact right")
        .passes()
        .says("1 passed");
    suite(PROJECT, "--exact shows_data")
        .passes()
        .says("1 passed");
    suite(PROJECT, "--exact shows").passes().says("0 passed");
}

#[test]
fn fail_fast_stops_at_the_first_failure() {
    suite(
        FAULTS,
        "--device CPU --test-threads 1 --fail-fast right scaled shifted",
    )
    .fails()
    .says("1 passed; 1 failed; 1 ignored")
    .says("an earlier test failed");
}

#[test]
fn a_shuffled_run_gives_its_seed_and_still_compares_with_oclgrind() {
    for seed in 1..4 {
        suite(
            FAULTS,
            &format!(
                "--device CPU,oclgrind right only_old_devices scaled shifted --shuffle-seed {seed}"
            ),
        )
        .fails()
        .says(&format!("shuffle seed: {seed}"))
        .says("this device alone disagrees");
    }
}

#[test]
fn a_rerun_line_finds_oclgrind_where_the_run_did() {
    let output = suite(FAULTS, "--device CPU scaled --oclgrind /opt/oclgrind.so").fails();
    assert!(output.rerun_line().contains("--oclgrind /opt/oclgrind.so"));
}

#[test]
fn oclgrind_is_not_advised_when_it_was_asked_for() {
    let run = |flags: &str| {
        suite(
            HAZARDS,
            &format!("--device CPU,not:oclgrind a_crashes {flags}"),
        )
        .fails()
    };
    run("").says("`--sanitize` names");
    run("--sanitize").omits("`--sanitize` names");
}

#[test]
fn a_misspelt_variable_is_refused_with_the_nearest_name() {
    for (slip, meant) in [
        ("SANITISE", "SANITIZE"),
        ("DEVICES", "DEVICE"),
        ("REPORT_DIR", "REPORT"),
    ] {
        let name = format!("KERNEL_TEST_{slip}");
        let refusal = format!("`{name}` is not a setting; the nearest is `KERNEL_TEST_{meant}`");
        suite(PROJECT, "shows_data")
            .env(&name, "1")
            .fails()
            .says(&refusal);
        suite(PROJECT, "shows_data").env(&name, "").passes();
    }
}

#[test]
fn results_can_be_printed_as_junit_and_the_list_as_json() {
    let output = suite(HAZARDS, "aborts is_isolated --format junit").fails();
    let xml = roxmltree::Document::parse(&output.stdout).unwrap();
    assert_eq!(
        ["tests", "failures"].map(|count| xml.root_element().attribute(count)),
        [Some("4"), Some("1")]
    );
    let list = suite(HAZARDS, "aborts --list --format json")
        .passes()
        .stdout;
    let events: Vec<serde_json::Value> = list
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        (&events[1]["name"], &events[2]["tests"]),
        (&"aborts".into(), &1.into())
    );
}
