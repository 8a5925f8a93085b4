//! `index.html`: the results as data, and a script that draws them without parsing any as markup.

/// The whole page, which needs no other file.
pub fn render(results_json: &str) -> String {
    // These characters could end the script element. JSON has them only inside strings, where an
    // escape means the same.
    let data = results_json
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026");
    let page = include_str!("page.html").replace("/* page.js */", include_str!("page.js"));
    let (before, after) = page
        .split_once("\"results.json\"")
        .expect("the page has a place for them");
    [before, &data, after].concat()
}
