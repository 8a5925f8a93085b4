//! Crashes, hangs and broken drivers cost one test each, and leave nothing behind.

use crate::support::*;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};
use tempfile::TempDir;

#[test]
fn each_hazard_costs_only_its_own_test() {
    let temporary = TempDir::new().unwrap();
    let results = suite(HAZARDS, "--device CPU --test-threads 1")
        .env("TMPDIR", temporary.path())
        .results();
    for (test, kind, text) in [
        (
            "a_crashes",
            "crash",
            "n = 42 (the smallest failing size found)",
        ),
        ("c_hangs", "timeout", "after 2 s while running the kernel"),
        (
            "e_prints_without_end",
            "timeout",
            "while running the kernel",
        ),
        ("overflows_its_stack", "crash", "a stack overflow"),
        ("prints_forever", "timeout", "bytes omitted"),
        ("exits", "crash", "exited with code 0"),
        ("exits", "crash", "last words"),
        ("aborts", "crash", "SIGABRT"),
        ("is_killed", "crash", "SIGKILL"),
    ] {
        let (verdict, message) = verdict(&results, test);
        assert!(
            verdict == kind && message.contains(text) && message.len() < 100_000,
            "{test}: {message}"
        );
    }
    assert_eq!(
        results
            .iter()
            .filter(|test| test["status"] == "passed")
            .count(),
        7
    );
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}

#[test]
fn tests_that_follow_a_harmful_one_run_once() {
    for (at, kind) in [(1, "out-of-bounds"), (-1i64 << 40, "crash")] {
        let folder = TempDir::new().unwrap();
        let starts = folder.path().join("starts");
        let results = suite(HAZARDS, &format!("--device CPU --ignored ::at={at}::"))
            .env("STARTS", &starts)
            .results();
        let verdicts =
            [0, 1, 2, 3, 4].map(|nth| verdict(&results, &format!("in_a_queue::nth={nth}")).0);
        assert_eq!(verdicts, ["passed", "passed", kind, "passed", "passed"]);
        assert_eq!(fs::read_to_string(starts).unwrap(), "01234");
    }
}

/// Whether `condition` comes true within half a minute.
fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    for _ in 0..300 {
        if condition() {
            return true;
        }
        thread::sleep(Duration::from_millis(100));
    }
    false
}

#[test]
fn no_worker_outlives_the_runner() {
    for (signal, number) in [("-INT", 2), ("-KILL", 9)] {
        // A shell starts background jobs with Ctrl-C ignored, and the runner would inherit that.
        let mut runner = clean("env")
            .args(["--default-signal=INT", HAZARDS])
            .args(["--exact", "waits", "--ignored", "--nocapture"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(runner.stdout.take().unwrap()).lines();
        let worker = lines
            .find_map(|line| Some(line.unwrap().strip_prefix("worker ")?.to_owned()))
            .unwrap();
        // A zombie has ended, whenever its new parent gets round to it.
        let is_running = || {
            let state = Command::new("ps")
                .args(["-o", "stat=", "-p", &worker])
                .finish();
            state.stdout.trim().starts_with(['R', 'S', 'D'])
        };
        assert!(is_running());
        Command::new("kill")
            .args([signal, &runner.id().to_string()])
            .passes();
        if !eventually(|| runner.try_wait().unwrap().is_some()) {
            runner.kill().unwrap();
        }
        assert_eq!(runner.wait().unwrap().signal(), Some(number));
        assert!(eventually(|| !is_running()), "after {signal}");
    }
}

#[test]
fn a_broken_driver_is_named_and_the_others_run() {
    let vendors = copy_of_drivers(&["a"]);
    fs::write(
        vendors.path().join("broken.icd"),
        library("broken_driver", vendors.path()).to_str().unwrap(),
    )
    .unwrap();
    let run = |flags| {
        let mut command = suite(FAULTS, flags);
        command.env("OCL_ICD_VENDORS", vendors.path());
        command
    };
    let filters = "--timeout 5 right::on_CPU opencl_driver";
    run(filters)
        .fails()
        .says("1 passed; 1 failed")
        .says("error[crash]")
        .says("broken.icd");
    run(filters)
        .env("BROKEN_DRIVER_HANGS", "1")
        .fails()
        .says("1 passed; 1 failed")
        .says("error[timeout]")
        .says("broken.icd");
    run("--device CPU right")
        .passes()
        .says("warning: the driver `broken`");
}

#[test]
fn a_rusticl_platform_without_a_device_is_explained() {
    let vendors = TempDir::new().unwrap();
    fs::copy(
        "/etc/OpenCL/vendors/rusticl.icd",
        vendors.path().join("rusticl.icd"),
    )
    .unwrap();
    let output = suite(FAULTS, "right")
        .env("OCL_ICD_VENDORS", vendors.path())
        .env_remove("RUSTICL_ENABLE")
        .fails();
    output.says("the platform `rusticl` has no device");
}

#[test]
fn a_fault_of_oclgrind_is_no_finding() {
    let package = Package::new();
    package.write(
        "other.cl",
        "int missing(int); __kernel void k(__global int *y) { y[0] = missing(1); }",
    );
    package
        .suite("other_writes_one --device oclgrind")
        .fails()
        .says("error[crash]: Oclgrind itself failed");
}

#[test]
fn a_device_that_refuses_a_second_worker_runs_every_test_on_the_first() {
    let (package, spy) = (Package::new(), Spy::new());
    let kernel = "kernel void k(global int *y) { *y = 1; }";
    package.write("main.cl", kernel).write("other.cl", kernel);
    let mut both = package.suite("writes_one --test-threads 2");
    // A worker is tried with its own driver alone, and then with all of them.
    assert!(matches!(
        spy.count("refused", spy.make_exclusive(&mut both)),
        1 | 2
    ));

    let _other_program = spy.occupy_device();
    both.fails()
        .says("create a context")
        .says("0 passed; 2 failed");
}

#[test]
#[cfg(target_os = "linux")]
fn load_fails_no_correct_test_and_a_hang_still_ends() {
    // All share one core, where the test gets at most a seventh of the time.
    let script = format!(
        "core=$(taskset -pc $$ | sed 's/.*: //; s/[-,].*//'); taskset -pc $core $$
         for hog in 1 2 3 4 5 6; do sh -c 'while :; do :; done' & hogs=\"$hogs $!\"; done
         '{HAZARDS}' works_under_load --ignored; kill $hogs"
    );
    let output = clean("sh").args(["-c", &script]).finish();
    output
        .says("1 passed; 1 failed")
        .says("error[timeout]")
        .omits("---- works_under_load::ticks=25");
}

#[test]
#[cfg(target_os = "linux")]
fn builds_by_a_tests_own_host_code_do_not_count_towards_its_timeout() {
    let results = suite(HAZARDS, "builds_by_itself --device CPU --ignored").results();
    assert_eq!(
        verdict(&results, "builds_by_itself::hangs=false").0,
        "passed"
    );
    assert_eq!(
        verdict(&results, "builds_by_itself::hangs=true").0,
        "timeout"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_that_a_test_leaves_behind_outlasts_it() {
    let package = Package::new();
    for factor in [2, 3] {
        package.write(
            &format!("refs/{factor}/ref.py"),
            read("tests/fixtures/python/leaves.py"),
        );
        package.write(
            &format!("refs/{factor}/helper.py"),
            format!("FACTOR = {factor}"),
        );
    }
    let pids = package.write("pids", "").root.join("pids");
    let mut command = suite(VERDICTS, "--device CPU --test-threads 1 leftovers::");
    command
        .env("CARGO_MANIFEST_DIR", &package.root)
        .env("PIDS", &pids);
    let results = crate::verdicts::check_run(&mut command, 14);
    let (_, message) = verdict(&results, "leftovers::python_fault_beside_a_child_is_crash");
    assert!(message.contains("Python crashed with SIGSEGV"), "{message}");
    let pids = fs::read_to_string(pids).unwrap();
    assert_eq!(pids.lines().count(), 5);
    for pid in pids.split_whitespace() {
        assert!(
            !fs::exists(format!("/proc/{pid}")).unwrap(),
            "{pid} is left"
        );
    }
}

/// Starts a run in which `waits` is reached after a failure, sends it a signal then, and checks that
/// the failure is printed and reported.
#[track_caller]
pub fn interrupt(run: &mut Command, signal: &str, folder: &std::path::Path) {
    let reached = folder.join("reached");
    let _ = fs::remove_file(&reached);
    run.env("REACHED", &reached)
        .env("KERNEL_TEST_REPORT", folder.join(signal));
    let runner = run
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    assert!(eventually(|| reached.exists()));
    Command::new("kill")
        .args([signal, &runner.id().to_string()])
        .passes();
    let output = runner.wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.signal().is_some(), "{output:?}");
    assert!(
        text.contains("error[crash]") && text.contains("rerun: ") && !text.contains("test result"),
        "{text}"
    );
    let results = report(&folder.join(signal));
    let verdicts =
        ["aborts", "waits"].map(|test| verdict(results["tests"].as_array().unwrap(), test).0);
    assert_eq!(verdicts, ["crash", "ignored"]);
}

#[test]
fn an_interrupted_run_prints_and_reports_what_it_has_found() {
    let folder = TempDir::new().unwrap();
    for signal in ["-INT", "-TERM"] {
        let mut run = clean("env");
        run.args([
            "--default-signal=INT",
            HAZARDS,
            "--exact",
            "aborts",
            "waits",
            "--include-ignored",
            "--test-threads=1",
        ]);
        interrupt(&mut run, signal, folder.path());
    }
}
