//! Kernel files as users save them, and the cache that must never hide an edit to one.

use crate::support::*;
use std::fs;

const MAIN: &str =
    "#include \"value.h\"\n__kernel void k(__global int *y)\n{\n    y[0] = VALUE;\n}\n";

/// The same text as editors of all kinds save it.
fn as_saved(text: &str) -> [Vec<u8>; 5] {
    let commented = |comment: &[u8]| [b"/* ", comment, b" */", text.as_bytes()].concat();
    [
        text.replace('\n', "\r\n").into(),
        format!("\u{feff}{text}").into(),
        text.trim_end().into(),
        commented(b"caf\xe9"),
        commented("核函数".as_bytes()),
    ]
}

fn files_work_with_right_line_numbers(device: &str) {
    let package = Package::new();
    let run = || package.suite(&format!("writes_one --skip other --device {device}"));
    package.write("my headers/unused.h", "one\ntwo\n");
    let header = "#if 0\n#include \"unused.h\"\n#endif\n#define VALUE 1\n";
    for (nth, (main, value)) in as_saved(MAIN).into_iter().zip(as_saved(header)).enumerate() {
        package
            .write("main.cl", main)
            .write("my headers/value.h", value);
        run().passes();
        package.write(
            "my headers/value.h",
            &as_saved(&format!("{header}oops\n"))[nth],
        );
        run().fails().says("my headers/value.h:5:1: error");
    }
    package
        .write("my headers/value.h", "#define VALUE 1")
        .write("main.cl", &as_saved(&MAIN.replace("y[0]", "z[0]"))[0]);
    run()
        .fails()
        .says("error[build]: main.cl:4: ")
        .says("  |     z[0] = VALUE;");
}

#[test]
fn files_work_as_saved() {
    files_work_with_right_line_numbers("CPU");
}

#[test]
fn files_work_as_saved_on_oclgrind_and_rusticl() {
    files_work_with_right_line_numbers("oclgrind");
    files_work_with_right_line_numbers("rusticl");
}

#[test]
fn unusable_files_are_refused_by_name() {
    let package = Package::new();
    package.write(
        "other.cl",
        "\u{feff}kernel"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    package
        .suite("other_writes_one")
        .fails()
        .says("`other.cl` is UTF-16");
    fs::File::create(package.root.join("other.cl"))
        .unwrap()
        .set_len(1 << 32)
        .unwrap();
    package
        .suite("other_writes_one")
        .fails()
        .says("limit of 64 MiB");
}

#[test]
fn every_input_of_a_build_is_in_its_key() {
    let package = Package::new();
    let main = format!(
        "#ifndef OPTION\n#define OPTION 0\n#endif\n{}",
        MAIN.replace("VALUE", "VALUE DEFINED + OPTION")
    );
    let restore = || {
        package
            .write("main.cl", &main)
            .write("my headers/value.h", "#include \"deep.h\"")
            .write("my headers/deep.h", "#define VALUE 1");
        let _ = fs::remove_file(package.root.join("value.h"));
        package.suite("--exact writes_one::on_CPU").passes();
    };
    let changed_files = [
        ("main.cl", main.replace("OPTION 0", "OPTION 1")),
        ("my headers/deep.h", "#define VALUE 2".into()),
        ("value.h", "#define VALUE 3".into()),
    ];
    for (file, text) in changed_files {
        restore();
        package
            .write(file, text)
            .suite("--exact writes_one::on_CPU")
            .fails()
            .says("error[mismatch]");
    }
    restore();
    let mut settings = vec![("DEFINED", "+1"), ("OPTIONS", "-DOPTION=1")];
    settings.extend(
        cpu()
            .starts_with("pocl")
            .then_some(("POCL_EXTRA_BUILD_FLAGS", "-DOPTION=1")),
    );
    for (name, value) in settings {
        package
            .suite("--exact writes_one::on_CPU")
            .env(name, value)
            .fails()
            .says("error[mismatch]");
    }

    package
        .write(
            "main.cl",
            MAIN.replace(
                "#include \"value.h\"",
                "#define NAME \"value.h\"\n#include NAME",
            ),
        )
        .write("value.h", "#define VALUE 1");
    fs::remove_file(package.root.join("my headers/value.h")).unwrap();
    package.suite("--exact writes_one::on_CPU").passes();
    package
        .write("value.h", "#define VALUE 2")
        .suite("--exact writes_one::on_CPU")
        .fails()
        .says("error[mismatch]");
}

#[test]
fn only_an_edited_program_is_built_again() {
    let (package, spy) = (Package::new(), Spy::new());
    let builds = |flags: &str| {
        spy.count(
            "clCreateProgramWithSource",
            &mut package.suite(&format!("writes_one {flags}")),
        )
    };
    package
        .write("main.cl", MAIN)
        .write("value.h", "#define VALUE 1")
        .write("other.cl", "__kernel void k(__global int *y) { *y = 1; }");
    assert_eq!([builds(""), builds(""), builds("--cache off")], [2, 0, 2]);
    package.write("value.h", "#define VALUE (2 - 1)");
    assert_eq!(builds(""), 1);

    for entry in fs::read_dir(package.root.join("cache")).unwrap().flatten() {
        let whole = fs::read(entry.path()).unwrap();
        fs::write(entry.path(), &whole[..whole.len() / 2]).unwrap();
    }
    assert_eq!([builds(""), builds("")], [2, 0]);
    package
        .suite("writes_one --cache main.cl/cache")
        .passes()
        .says("warning: cannot write to the cache folder");
}

#[test]
fn compiling_at_the_first_launch_does_not_count_against_the_timeout_on_pocl() {
    let package = Package::new();
    let mut text = format!(
        "kernel void k(global int *y) {{ float x = *y;\n{} *y = x != 77; }}\n",
        "x = tan(x) + pow(x, x);\n".repeat(120)
    );
    for nth in 0..16 {
        text += &format!("kernel void other{nth}() {{}}\n");
    }
    package.write("main.cl", &text);
    let run = || {
        let mut command = package.suite("writes_one --skip other --timeout 0.3");
        command.env("POCL_CACHE_DIR", package.root.join("pocl"));
        command
    };
    run().passes();
    package.write(
        "main.cl",
        text.replace(
            "float x = *y;",
            "float x; while (*(volatile global int *)y);",
        ),
    );
    run()
        .fails()
        .says("timed out after 0.3 s while running the kernel");
}

#[test]
fn a_header_that_asks_for_it_is_included_once() {
    let package = Package::new();
    let run = || package.suite("writes_one --skip other").passes();
    let kernel = "kernel void k(global int *y) { *y = one(); }";
    for pragma in ["#pragma once", "_Pragma(\"once\")"] {
        package.write(
            "one.h",
            format!("{pragma}\nint one(void) {{ return 1; }}\n"),
        );
        let twice = "#include \"one.h\"\n#include \"one.h\"";
        let by_macro = "#include \"one.h\"\n#define ONE \"one.h\"\n#include ONE";
        let dead_at_first = "#if 0\n#include \"one.h\"\n#endif\n#include \"one.h\"";
        for includes in [twice, by_macro, dead_at_first] {
            package.write("main.cl", format!("{includes}\n{kernel}"));
            run();
        }
    }
    // Each header includes all those before it, which doubles their naive expansion.
    for (open, close) in [("", ""), ("#if 1\n", "#endif\n")] {
        let mut includes = format!("{open}#include \"one.h\"\n{close}");
        for nth in 0..20 {
            package.write(
                &format!("{nth}.h"),
                format!("#pragma once\n{includes}void f{nth}(void) {{}}\n"),
            );
            includes += &format!("{open}#include \"{nth}.h\"\n{close}");
        }
        package.write("main.cl", includes + kernel);
        run();
    }
}

#[test]
fn the_rarer_spellings_of_the_preprocessor_are_understood() {
    let package = Package::new();
    let run = || package.suite("--exact writes_one::on_CPU").passes();
    package
        .write("my headers/value.h", "#define VALUE 1")
        .write("wrong.h", "#error it was included");
    package.write("main.cl", MAIN.replace("#include", "%:include"));
    run();
    package.write(
        "main.cl",
        format!("// a comment \\ \n#include \"wrong.h\"\n{MAIN}"),
    );
    run();
    package.write("main.cl", MAIN.replace("VALUE", "__LINE__ - 3"));
    run();
    package
        .write(
            "main.cl",
            MAIN.replace("#include \"value.h\"", "#include_next <one.h>"),
        )
        .write("one.h", "#define VALUE 1");
    fs::remove_dir_all(package.root.join("my headers")).unwrap();
    fs::create_dir(package.root.join("my headers")).unwrap();
    run();
}
