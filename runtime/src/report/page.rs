//! `index.html`: `page.html`, with `page.js` and the results put into it.

/// The whole page, which needs no other file. `json` is the text of `results.json`.
pub fn document(json: &str) -> String {
    let page = include_str!("page.html").replace("/* page.js */", include_str!("page.js"));
    let (before, after) = page
        .split_once("\"results.json\"")
        .expect("the page has a place for the results");
    // Only `<` can end a script element. JSON has it only in strings, where an escape means the
    // same.
    [before, &json.replace('<', "\\u003c"), after].concat()
}
