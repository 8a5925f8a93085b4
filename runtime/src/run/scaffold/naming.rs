//! What a parameter's name suggests, under the conventions of BLAS, ggml, OpenCV and plain code.

/// The aspect of a buffer that an integer gives. Axes count from the innermost, which is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NameKind {
    Offset,
    Stride(usize),
    /// The step between the elements of a vector, or between the rows of anything else.
    SomeStride,
    Extent(usize),
    /// Both extents of a square.
    Side,
    /// The number of elements.
    Length,
}

impl NameKind {
    /// Whether it says where the elements lie, and not how many there are.
    pub fn is_layout(self) -> bool {
        matches!(self, Self::Offset | Self::Stride(_) | Self::SomeStride)
    }

    /// The axis of a stride, in a buffer with this many.
    pub fn stride_axis(self, rank: usize) -> Option<usize> {
        match self {
            Self::Stride(axis) => Some(axis),
            Self::SomeStride => Some(usize::from(rank > 1)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Bytes,
    Elements,
}

/// A way of naming that says more than the aspect does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Convention {
    /// `lda` or `a_ld`, which suggests a column-major matrix.
    Blas,
    /// `ne01` or `nb1`: the number of a source, or none for the destination, and then an axis.
    Ggml,
    /// `src_nb1`: ggml's axes after the name of a buffer.
    NamedGgml,
    Plain,
}

/// One way to read the name of an integer.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub aspect: NameKind,
    /// The rest of the name, which should stand for a buffer. It may be empty.
    pub owner: String,
    pub unit: Option<Unit>,
    pub convention: Convention,
    /// Whether the keyword stands apart. The `ld` in `a_ld` does, and that in `field` does not.
    pub is_distinct: bool,
}

/// The keywords for each aspect. One that holds another comes before it.
const KEYWORDS: [(NameKind, &str); 10] = [
    (NameKind::Offset, "offset offs off ofs"),
    (
        NameKind::Stride(2),
        "slicepitch slicestride slicestep planestride batchstride",
    ),
    (
        NameKind::Stride(1),
        "rowstride rowpitch rowstep linestride widthstep pitch ld",
    ),
    (
        NameKind::Stride(0),
        "colstride columnstride pixelstride elemstride inc",
    ),
    (NameKind::SomeStride, "stride step"),
    (NameKind::Extent(0), "columns cols width nx w one"),
    (NameKind::Extent(1), "rows height ny h two"),
    (NameKind::Extent(2), "depth slices nz"),
    (NameKind::Side, "dim"),
    (NameKind::Length, "length len size count"),
];

/// What names have around the part that tells one buffer from another.
const PREFIXES: [&str; 6] = ["p", "d", "g", "ptr", "mat", "matrix"];
const SUFFIXES: [&str; 8] = ["ptr", "gm", "buffer", "buf", "base", "data", "void", "mem"];

const SOURCES: [&str; 4] = ["src", "source", "in", "input"];
const DESTINATIONS: [&str; 6] = ["dst", "dest", "destination", "out", "output", "result"];

/// The words of a name in lower case. It is split at underscores, and before capitals.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() {
            letter
        } else {
            ' '
        });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Whether a word of the name is one of these, with or without a number after it.
pub fn has_word(name: &str, wanted: &[&str]) -> bool {
    let words = words(name);
    words.iter().any(|word| wanted.contains(&unnumbered(word)))
}

fn unnumbered(word: &str) -> &str {
    word.trim_end_matches(|letter: char| letter.is_ascii_digit())
}

/// The part of a buffer's name that other names repeat: `a` for `agm`, and `src` for `p_src`.
pub fn stem(buffer: &str) -> String {
    let mut words = words(buffer);
    if words.len() > 1 && PREFIXES.contains(&&*words[0]) && !SUFFIXES.contains(&&*words[1]) {
        words.remove(0);
    }
    let joined = words.concat();
    let (letters, number) = joined.split_at(unnumbered(&joined).len());
    for suffix in SUFFIXES {
        if let Some(rest) = letters.strip_suffix(suffix)
            && !rest.is_empty()
        {
            return format!("{rest}{number}");
        }
    }
    joined
}

pub fn sounds_like_source(buffer: &str) -> bool {
    has_word(buffer, &SOURCES) || stem(buffer).starts_with("src")
}

pub fn sounds_like_destination(buffer: &str) -> bool {
    has_word(buffer, &DESTINATIONS) || stem(buffer).starts_with("dst")
}

/// Whether the owner in a name is another word for this stem, as `in` is for `src`.
pub fn is_synonym(owner: &str, stem: &str) -> bool {
    let (owner_word, owner_number) = owner.split_at(unnumbered(owner).len());
    let (stem_word, stem_number) = stem.split_at(unnumbered(stem).len());
    // ggml calls its sources by their numbers alone, and its destination `d`.
    if owner_word.is_empty() {
        return SOURCES.contains(&stem_word)
            && (owner_number == stem_number || (owner == "0" && stem_number.is_empty()));
    }
    let owner_word = if owner == "d" { "dst" } else { owner_word };
    let both_in = |words: &[&str]| words.contains(&owner_word) && words.contains(&stem_word);
    owner_number == stem_number && (both_in(&SOURCES) || both_in(&DESTINATIONS))
}

/// Every way to read the name of an integer, the likeliest first.
pub fn readings(name: &str) -> Vec<Reading> {
    let mut words = words(name);
    let unit = take_unit(&mut words);
    if let Some(reading) = ggml_reading(&words) {
        return vec![reading];
    }
    let joined = words.concat();
    let mut readings = Vec::new();
    for (aspect, keywords) in KEYWORDS {
        for keyword in keywords.split(' ') {
            // No name holds a long keyword by chance, and most hold a single letter.
            let is_distinct = keyword.len() > 5 || has_word(name, &[keyword]);
            let Some((before, after)) = joined.rsplit_once(keyword) else {
                continue;
            };
            if !is_distinct && keyword.len() == 1 {
                continue;
            }
            readings.push(Reading {
                aspect,
                owner: format!("{before}{after}"),
                unit,
                convention: match keyword {
                    "ld" => Convention::Blas,
                    _ => Convention::Plain,
                },
                is_distinct,
            });
        }
    }
    readings
}

/// Removes words such as `in_bytes` from a name.
fn take_unit(words: &mut Vec<String>) -> Option<Unit> {
    for at in 0..words.len() {
        let unit = match words[at].as_str() {
            "byte" | "bytes" => Unit::Bytes,
            "pixel" | "pixels" | "elems" | "elements" if at + 1 == words.len() => Unit::Elements,
            _ => continue,
        };
        words.remove(at);
        if at > 1 && words[at - 1] == "in" {
            words.remove(at - 1);
        }
        return Some(unit);
    }
    None
}

fn ggml_reading(words: &[String]) -> Option<Reading> {
    let (last, before) = words.split_last()?;
    let (kind, digits) = last.split_at(unnumbered(last).len());
    let (source, axis) = digits.split_at(digits.len().checked_sub(1)?);
    let axis = axis.parse().ok().filter(|&axis: &usize| axis < 4)?;
    let (aspect, unit) = match kind {
        "ne" => (NameKind::Extent(axis), None),
        "nb" => (NameKind::Stride(axis), Some(Unit::Bytes)),
        _ => return None,
    };
    let (owner, convention) = match (before, source) {
        ([], "") => ("dst".to_owned(), Convention::Ggml),
        ([], _) => (source.to_owned(), Convention::Ggml),
        _ => (before.concat(), Convention::NamedGgml),
    };
    Some(Reading {
        aspect,
        owner,
        unit,
        convention,
        is_distinct: false,
    })
}

/// Whether an integer is likely to be 0 in the plainest use of a kernel.
pub fn sounds_optional(name: &str) -> bool {
    const WORDS: &str = "do is has use trans transa transb transpose transposed rotated conj \
                         conjugate upper lower offset off pad";
    has_word(name, &WORDS.split(' ').collect::<Vec<_>>())
}
