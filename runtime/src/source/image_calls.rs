//! The places at which a kernel reads and writes images, as far as its text shows them.

use super::branches::live_code;
use super::expanded::ExpandedSource;
use super::lex::{Class, Token, closing, lex};
use super::reachable::{find_definitions, reachable};
use crate::data::{Addressing, Sampler};

/// The type that a call takes a pixel's channels for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channels {
    Float,
    Signed,
    Unsigned,
}

/// Where a call gets its sampler from.
pub enum SamplerSource {
    /// The text declares it.
    Declared(Sampler),
    /// The kernel's parameter with this name, if it has one.
    Parameter(String),
    Unknown,
}

/// One call of a `read_image*` or `write_image*` function.
pub struct ImageCall {
    pub function: String,
    pub channels: Channels,
    /// The name of its image, if the call is in the kernel's own body.
    pub image: Option<String>,
    pub sampler: SamplerSource,
    /// `FILE:LINE: text`.
    pub place: String,
}

/// The calls of `kernel` and of all that it uses. `live` is as for [`super::mutants`].
pub fn image_calls(
    expanded: &ExpandedSource,
    kernel: &str,
    live: Option<&[String]>,
) -> Vec<ImageCall> {
    let mut code = Vec::new();
    let mut definitions = Vec::new();
    for (file, source) in expanded.files.iter().enumerate() {
        let tokens = live_code(file, lex(&source.text), live);
        definitions.extend(find_definitions(file, &tokens));
        code.extend(tokens);
    }
    let mut calls = Vec::new();
    for definition in reachable(definitions, &[kernel.to_owned()]) {
        let body = &definition.body;
        let in_kernel = definition.name == kernel;
        for (at, token) in body.iter().enumerate() {
            let (Some(channels), Some(close)) = (channels(token.text), closing(body, at + 1))
            else {
                continue;
            };
            let sampler = match &body[at + 2..close] {
                [_, _, name, comma, ..] if comma.text == "," && token.text.starts_with("read") => {
                    match declared_sampler(name.text, body)
                        .or_else(|| declared_sampler(name.text, &code))
                    {
                        Some(sampler) => SamplerSource::Declared(sampler),
                        None if in_kernel => SamplerSource::Parameter(name.text.to_owned()),
                        None => SamplerSource::Unknown,
                    }
                }
                _ => SamplerSource::Unknown,
            };
            let source = &expanded.files[definition.file];
            let line = source.text.lines().nth(token.line - 1).unwrap_or_default();
            calls.push(ImageCall {
                function: token.text.to_owned(),
                channels,
                image: in_kernel.then(|| body[at + 2].text.to_owned()),
                sampler,
                place: format!("{}:{}: {}", source.name, token.line, line.trim()),
            });
        }
    }
    calls
}

fn channels(function: &str) -> Option<Channels> {
    match function
        .strip_prefix("read_image")
        .or(function.strip_prefix("write_image"))?
    {
        "f" | "h" => Some(Channels::Float),
        "i" => Some(Channels::Signed),
        "ui" => Some(Channels::Unsigned),
        _ => None,
    }
}

/// The sampler with this name, if `code` spells out its flags and has no other of that name.
fn declared_sampler(name: &str, code: &[Token]) -> Option<Sampler> {
    let mut mentions =
        (1..code.len()).filter(|&at| code[at].text == name && code[at - 1].text == "sampler_t");
    let (Some(at), None) = (mentions.next(), mentions.next()) else {
        return None;
    };
    let mut sampler = Sampler::nearest(Addressing::None);
    let flags = code[at + 1..]
        .split_first()
        .filter(|(sign, _)| sign.text == "=")?
        .1;
    for flag in flags.iter().take_while(|token| token.text != ";") {
        match flag.text {
            "CLK_FILTER_LINEAR" => sampler.linear = true,
            "CLK_NORMALIZED_COORDS_TRUE" => sampler.normalized = true,
            "CLK_ADDRESS_REPEAT" => sampler.addressing = Addressing::Repeat,
            "CLK_ADDRESS_MIRRORED_REPEAT" => sampler.addressing = Addressing::MirroredRepeat,
            known if known.starts_with("CLK_") || flag.class == Class::Punctuation => {}
            _ => return None,
        }
    }
    Some(sampler)
}
