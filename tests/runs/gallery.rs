//! The gallery's tests are not vacuous.

use crate::support::*;
use std::fs;
use std::path::Path;

/// The text with the body of each kernel taken out.
fn emptied(text: &str) -> String {
    let mut result = String::new();
    let mut rest = text;
    while let Some(start) = rest.find("kernel ") {
        // A signature holds no brace and no semicolon, so what has one first is no definition.
        let open = start + rest[start..].find(['{', ';']).unwrap_or(0);
        result += &rest[..=open];
        let is_definition = rest[open..].starts_with('{') && rest[start..open].contains("void ");
        rest = &rest[open + 1..];
        let mut depth = usize::from(is_definition);
        while depth > 0 {
            let brace = rest.find(['{', '}']).unwrap();
            depth = if rest[brace..].starts_with('{') {
                depth + 1
            } else {
                depth - 1
            };
            rest = &rest[brace + usize::from(depth > 0)..];
        }
    }
    result + rest
}

fn copy_emptied(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy_emptied(&from, &to);
        } else if from.extension().is_some_and(|extension| extension == "cl") {
            fs::write(to, emptied(&fs::read_to_string(from).unwrap())).unwrap();
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

#[test]
fn every_test_fails_once_its_kernels_are_emptied() {
    let package = Package::new();
    copy_emptied(
        &Path::new(ROOT).join("kernels"),
        &package.root.join("kernels"),
    );
    let results = suite(&test_binary("gallery"), "--device CPU")
        .env("CARGO_MANIFEST_DIR", &package.root)
        .results();
    let mut passed = Vec::new();
    for test in &results {
        let kind = test["kind"].as_str().unwrap_or_default();
        // An emptied kernel still builds and binds, so these would mean that the edit is at fault.
        assert!(!["build", "signature", "setup"].contains(&kind), "{test}");
        if test["status"] == "passed" {
            passed.push(test["test"].as_str().unwrap());
        }
    }
    assert!(results.len() > 50);
    // With `a = 0`, doing nothing is right.
    assert_eq!(passed, ["algorithms::saxpy::a=0.0"]);
}
