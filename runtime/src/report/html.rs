//! `index.html`: the results as data, and a script that draws them without parsing any as markup.

pub fn render(results_json: &str) -> String {
    // In JSON these occur only inside strings, where the escapes mean the same and end no element.
    let data = results_json
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026");
    let page = include_str!("page.html").replace("/* page.js */", include_str!("page.js"));
    page.replacen("\"results.json\"", &data, 1)
}
