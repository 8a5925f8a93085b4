//! The code blocks that the README and the book copy from elsewhere.
//!
//! The pages hold copies, and not mdBook's includes, so that they can be read in the repository. A
//! comment above each copy names its source: `from FILE`, `from FILE:ANCHOR`, or `output NAME` for
//! what a test passes to [`shows`]. `UPDATE_EXPECT=1` rewrites the stale ones.

use crate::support::*;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

fn pages() -> Vec<PathBuf> {
    let root = Path::new(ROOT);
    let mut pages = files_under(&root.join("book/src"));
    pages.retain(|page| page.extension().is_some_and(|ending| ending == "md"));
    pages.extend(["README.md", "runtime/README.md"].map(|page| root.join(page)));
    pages
}

/// The source of each copy on a page, and where its text lies.
fn copies(page: &str) -> Vec<(&str, Range<usize>)> {
    let copy_at = |(at, opening): (usize, &str)| {
        let (source, fenced) = page[at + opening.len()..].split_once(" -->\n```")?;
        let (_, text) = fenced.split_once('\n')?;
        let start = page.len() - text.len();
        Some((source, start..start + text.find("```")?))
    };
    let copy = |comment| copy_at(comment).expect("each comment stands right above a code block");
    page.match_indices("<!-- ").map(copy).collect()
}

/// Checks that some page has a copy of `source`, and that every copy is `text`.
#[track_caller]
fn is_copied(source: &str, text: &str) {
    // Tests that run side by side may rewrite the same page.
    static PAGES: Mutex<()> = Mutex::new(());
    let _alone = PAGES.lock();
    let wanted = format!("{}\n", text.trim_end());
    let mut is_shown = false;
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        let mut mended = page.clone();
        let is_it = |copy: &(&str, _)| copy.0 == source;
        for (_, range) in copies(&page).into_iter().filter(is_it).rev() {
            is_shown = true;
            mended.replace_range(range, &wanted);
        }
        if mended != page {
            assert!(
                std::env::var_os("UPDATE_EXPECT").is_some(),
                "`{source}` is stale in {}; `UPDATE_EXPECT=1` replaces it with:\n{wanted}",
                path.display()
            );
            fs::write(path, mended).unwrap();
        }
    }
    assert!(is_shown, "no page has `{source}`");
}

/// Checks that the pages show `text` as the output of this name.
#[track_caller]
pub fn shows(name: &str, text: &str) {
    is_copied(&format!("output {name}"), text);
}

/// The output of this name, as a page shows it.
pub fn shown(page: &str, name: &str) -> String {
    let page = read(&format!("book/src/{page}.md"));
    let is_it = |copy: &(&str, _)| copy.0.strip_prefix("output ") == Some(name);
    let (_, range) = copies(&page).into_iter().find(is_it).unwrap();
    page[range].to_owned()
}

/// A line that a page tells its reader to type.
#[track_caller]
pub fn typed<'a>(page: &str, line: &'a str) -> &'a str {
    let text = read(&format!("book/src/{page}.md"));
    assert!(text.contains(line), "{line:?} is not in {page}.md");
    line
}

/// A file, or the part of it between `ANCHOR: NAME` and `ANCHOR_END: NAME`.
fn excerpt(source: &str) -> String {
    let (file, anchor) = source.split_once(':').unwrap_or((source, ""));
    let text = read(file).replace(RUNTIME_FROM_AN_EXAMPLE, RUNTIME_FROM_A_USER);
    let mut lines: Vec<&str> = text.lines().collect();
    if !anchor.is_empty() {
        let line_of = |mark: String| lines.iter().position(|line| line.ends_with(&mark));
        let start = line_of(format!("ANCHOR: {anchor}")).expect(source);
        let end = line_of(format!("ANCHOR_END: {anchor}")).expect(source);
        lines = lines[start..end].to_vec();
    }
    lines.retain(|line| !line.contains("ANCHOR"));
    lines.join("\n")
}

#[test]
fn every_copy_is_its_files_text_or_a_tests_output() {
    let tests: String = files_under(&Path::new(ROOT).join("tests/runs"))
        .iter()
        .map(|file| fs::read_to_string(file).unwrap())
        .collect();
    for page in pages() {
        let page = fs::read_to_string(page).unwrap();
        for (source, _) in copies(&page) {
            match source.split_once(' ') {
                Some(("from", file)) => is_copied(source, &excerpt(file)),
                Some(("output", name)) => {
                    assert!(tests.contains(&format!("{name:?}")), "no test has {name:?}")
                }
                _ => panic!("`{source}` is neither `from FILE` nor `output NAME`"),
            }
        }
    }
}
