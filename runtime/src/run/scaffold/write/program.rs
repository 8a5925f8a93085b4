//! How tests name their sources and build options.

use super::{LINE_WIDTH, LIST_WIDTH, one_or_array, tall_array};
use crate::run::scaffold::files::File;
use crate::run::scaffold::raw_string::Wrapping;

/// Options up to this long are repeated in each test.
const SHORT_OPTIONS: usize = 30;

pub struct DraftProgram {
    /// The expression for `source`, on a line that is indented once.
    pub source: String,
    /// The expression for `options`, if there are any.
    pub options: Option<String>,
    /// The constants and functions that those two name.
    pub items: Vec<String>,
}

impl DraftProgram {
    /// `tests` is the number of tests that build it.
    pub fn new(files: &[File], options: &str, tests: usize) -> Self {
        let mut items = Vec::new();
        let mut quoted = format!("{options:?}");
        if tests > 1 && options.len() > SHORT_OPTIONS {
            items.push(options_constant(&quoted));
            quoted = "OPTIONS".to_owned();
        }
        Self {
            source: source(files, tests, &mut items),
            options: (!options.is_empty()).then_some(quoted),
            items,
        }
    }
}

fn options_constant(quoted: &str) -> String {
    let one_line = format!("const OPTIONS: &str = {quoted};");
    let next_line = format!("    {quoted};");
    if one_line.len() > LINE_WIDTH && next_line.len() <= LINE_WIDTH {
        return format!("const OPTIONS: &str =\n{next_line}\n");
    }
    one_line + "\n"
}

fn source(files: &[File], tests: usize, items: &mut Vec<String>) -> String {
    let paths: Vec<String> = files.iter().map(quoted_path).collect();
    let are_alike = files.iter().all(|file| file.wrapping == files[0].wrapping);
    if tests > 1 && files.len() > 1 && are_alike {
        let mut array = one_or_array(&paths);
        if array.len() > LIST_WIDTH + "[]".len() {
            array = tall_array(&paths, "");
        }
        items.push(format!(
            "const SOURCES: [&str; {}] = {array};\n",
            files.len()
        ));
        let Some(wrapping) = &files[0].wrapping else {
            return "SOURCES".to_owned();
        };
        items.push(unwrapping_function(0, wrapping));
        return format!("SOURCES.map({})", function_name(0));
    }

    let mut wrappings = Vec::new();
    let mut entries = Vec::new();
    for (file, path) in files.iter().zip(paths) {
        let Some(wrapping) = &file.wrapping else {
            // The entries of an array have one type.
            entries.push(match are_alike {
                true => path,
                false => format!("Source::file({path})"),
            });
            continue;
        };
        let known = wrappings.iter().position(|known| *known == wrapping);
        let number = known.unwrap_or(wrappings.len());
        if known.is_none() {
            wrappings.push(wrapping);
            items.push(unwrapping_function(number, wrapping));
        }
        entries.push(format!("{}({path})", function_name(number)));
    }
    let one_line = one_or_array(&entries);
    if entries.len() > 1 && "    source = ,".len() + one_line.len() > LINE_WIDTH {
        return tall_array(&entries, "    ");
    }
    one_line
}

fn quoted_path(file: &File) -> String {
    format!("{:?}", file.path.to_string_lossy())
}

fn function_name(number: usize) -> String {
    match number {
        0 => "unwrapped".to_owned(),
        _ => format!("unwrapped_{}", number + 1),
    }
}

fn unwrapping_function(number: usize, wrapping: &Wrapping) -> String {
    let mut calls = Vec::new();
    for (mark, line_ends) in &wrapping.replacements {
        calls.push(format!(".replace({mark:?}, {line_ends:?})"));
    }
    let mut closure = format!("text{}", calls.concat());
    if closure.len() > LIST_WIDTH {
        closure = format!("{{\n        text{}\n    }}", calls.join("\n            "));
    }
    format!(
        "/// The OpenCL C in a file of C++ raw strings, with every line in its place.
fn {}(path: &str) -> Source {{
    Source::file(path).map(|text| {closure})
}}
",
        function_name(number)
    )
}
