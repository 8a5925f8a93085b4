//! Tests of build logs, the lexer, mutants and defines.

use super::build_log::{Diagnostic, parse_line};
use super::lex::{Class, lex};
use super::*;
use crate::device::LanguageKind::OpenCl;
use proptest::prelude::*;

fn expanded(texts: &[&str]) -> ExpandedSource {
    let program_spec = ProgramSpec {
        sources: texts.iter().map(Source::text).collect(),
        defines: vec![("A".into(), "mul24(1, 1)".into())],
        ..ProgramSpec::default()
    };
    expand(Default::default(), &program_spec, &[]).unwrap()
}

/// Text that is often almost OpenCL C.
fn soup() -> impl Strategy<Value = String> {
    let words = "k|if|barrier|atomic_add|get_global_id|define|return|é|0|1e-3|[(){}\\[\\],;*<=#\"'\
                 \\\\\n/ -]";
    prop::collection::vec(prop::string::string_regex(words).unwrap(), 0..60)
        .prop_map(|words| words.concat())
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn both_forms_of_a_log_line_are_read(file in "(C:)?(<[a-z]{1,9}>|[a-z/ <>_.é]{1,20})", line in 1..9999usize, column in 1..99usize, message in "[a-z': 0-9]{1,30}") {
        let wanted = Some(Diagnostic { severity: "error", file: &file, line, column, message: &message });
        let forms = [
            format!("{file}:{line}:{column}: error: {message}"),
            format!("error: {file}:{line}:{column}: {message}"),
            format!("error: {file}:{line}:{column} <Spelling={file}:1:2>: {message}"),
        ];
        for form in &forms {
            prop_assert_eq!(&parse_line(form), &wanted);
        }
    }

    #[test]
    fn a_log_that_names_no_place_is_kept(log in "[^:\r\n]*[a-z]") {
        let rewritten = rewrite_log(&log, &expanded(&["x"]));
        prop_assert_eq!((rewritten.text, rewritten.first_error), (log + "\n", None));
    }

    #[test]
    fn a_driver_that_ignores_line_directives_is_understood(before in "(\n|#if 1\n#endif\n|int a;\n){0,9}", first in "[a-z\n]{0,9}") {
        let expanded = expanded(&[&first, &format!("{before}FAULT")]);
        let physical = 1 + expanded.text.lines().position(|line| line == "FAULT").unwrap();
        let wanted = format!("<source 2>:{}: no", 1 + before.lines().count());
        prop_assert_eq!(rewrite_log(&format!("<kernel>:{physical}:1: error: no"), &expanded).first_error, Some(wanted));
    }

    #[test]
    fn tokens_cover_all_but_space_and_know_their_lines(text in soup()) {
        let (mut rest, tokens) = (text.clone(), lex(&text));
        for token in tokens.iter().rev() {
            prop_assert_eq!(token.line, 1 + text[..token.start].matches('\n').count());
            rest.replace_range(token.start..token.end(), "");
        }
        prop_assert!(rest.replace("\\\n", "").trim().is_empty());
    }

    #[test]
    fn mutants_keep_lines_comments_and_strings(body in soup()) {
        let text = format!("void k() {{ a[0] = \"x + 1\"; /* y < 2 */ {body} }}");
        for mutant in mutants(&expanded(&[&text]), &["k".to_owned()], None) {
            let mutated = Pass::edit(&mutant, &text).unwrap();
            prop_assert_eq!(mutated.lines().count(), text.lines().count());
            prop_assert!(lex(&mutated).iter().any(|token| token.class == Class::Comment && token.text == "/* y < 2 */"));
            prop_assert!(mutated.contains("\"x + 1\"") || mutant.edit.starts_with("dropped the store"));
        }
    }
}

#[test]
fn each_kind_of_edit_is_made() {
    let text = "#define AT(i) (i + 1)\nkernel void k(global real *y) { real *p = y; int i = \
                get_local_id(1);\nif (i >= n) return; barrier(F); atomic_add(&y[0], -i); y[AT(i)] \
                = min(i, n); }";
    let edits: Vec<_> = mutants(&expanded(&[text]), &["k".to_owned()], None)
        .into_iter()
        .map(|mutant| mutant.edit)
        .collect();
    let wanted = [
        "`+` to `-`",
        "`1` to `2`",
        "`get_local_id` to `get_global_id`",
        "`get_local_id(1)` to `get_local_id(0)`",
        "dropped the check `if (i >= n)`",
        "`>=` to `>`",
        "dropped `barrier(F)`",
        "`atomic_add(&y[0], -i)` made plain",
        "`0` to `1`",
        "dropped the store `y[AT(i)] = min(i, n)`",
        "`min` to `max`",
    ];
    assert_eq!(edits, wanted);
}

#[test]
fn values_are_spelled_as_opencl_c() {
    let spelled = [
        1.5f32.spell(OpenCl),
        2.0f64.spell(OpenCl),
        1e-9f32.spell(OpenCl),
        f32::NEG_INFINITY.spell(OpenCl),
        true.spell(OpenCl),
        u64::MAX.spell(OpenCl),
        4usize.spell(OpenCl),
    ];
    assert_eq!(
        spelled,
        [
            "1.5f",
            "2.0",
            "1e-9f",
            "-INFINITY",
            "1",
            "18446744073709551615UL",
            "4"
        ]
    );
    assert_eq!(
        crate::vector::Int2([1, -2]).spell(OpenCl),
        "((int2)(1, -2))"
    );
}

#[test]
fn the_indices_of_cuda_are_swapped() {
    let text = "__global__ void k() { f(threadIdx.x, blockIdx.y); }";
    let found = mutants(&expanded(&[text]), &["k".to_owned()], None);
    let edits: Vec<_> = found.into_iter().map(|mutant| mutant.edit).collect();
    assert_eq!(
        edits,
        ["`threadIdx` to `blockIdx`", "`blockIdx` to `threadIdx`"]
    );
}

#[test]
fn a_file_is_not_taken_for_one_whose_name_ends_its_own() {
    let names = ["kernels/a.cl", "vendor/kernels/a.cl"];
    let files = names.map(|name| (name.into(), format!("// {name}")));
    let program_spec = ProgramSpec::of_texts(files.to_vec(), String::new());
    let expanded = expand(OpenCl, &program_spec, &[]).unwrap();
    for name in names {
        let (place, _) = expanded.quote(&format!("/build/{name}"), 1).unwrap();
        assert_eq!(place, format!("{name}:1"));
    }
}
