//! `index.html`: the results as data, and a script that draws them without parsing any as markup.

/// The whole page, which needs no other file. It has a part for each part of the JSON.
pub fn parts(json: &[String]) -> Vec<String> {
    let page = include_str!("page.html").replace("/* page.js */", include_str!("page.js"));
    let (before, after) = page
        .split_once("\"results.json\"")
        .expect("the page has a place for them");
    let mut parts: Vec<String> = json.iter().map(|part| embedded(part)).collect();
    parts[0].insert_str(0, before);
    parts[json.len() - 1] += after;
    parts
}

/// JSON without the characters that could end a script element. It has them only inside strings,
/// where an escape means the same.
pub fn embedded(json: &str) -> String {
    json.replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026")
}
