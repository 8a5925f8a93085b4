//! The tree of debugging entries in the DWARF 2 that `nvcc -G` writes into PTX.

use std::collections::{BTreeMap, HashMap};

/// The numbers that the DWARF standard gives to the encodings of attributes, as `DW_FORM_*`.
mod form {
    pub const ADDR: u64 = 0x01;
    pub const BLOCK2: u64 = 0x03;
    pub const BLOCK4: u64 = 0x04;
    pub const DATA2: u64 = 0x05;
    pub const DATA4: u64 = 0x06;
    pub const DATA8: u64 = 0x07;
    pub const STRING: u64 = 0x08;
    pub const BLOCK: u64 = 0x09;
    pub const BLOCK1: u64 = 0x0a;
    pub const DATA1: u64 = 0x0b;
    pub const FLAG: u64 = 0x0c;
    pub const SDATA: u64 = 0x0d;
    pub const STRP: u64 = 0x0e;
    pub const UDATA: u64 = 0x0f;
    pub const REF_ADDR: u64 = 0x10;
    pub const REF1: u64 = 0x11;
    pub const REF2: u64 = 0x12;
    pub const REF4: u64 = 0x13;
    pub const REF8: u64 = 0x14;
    pub const REF_UDATA: u64 = 0x15;
}

/// The value of an attribute.
#[derive(Clone, Debug)]
pub enum Attribute<'a> {
    /// A constant, a flag, or the offset of another entry.
    Number(u64),
    Text(String),
    /// An expression, with the first symbol that it names.
    Block(Vec<u8>, Option<&'a str>),
}

#[derive(Debug)]
pub struct Entry<'a> {
    pub tag: u64,
    attributes: Vec<(u64, Attribute<'a>)>,
    /// The offsets of its children.
    pub children: Vec<usize>,
}

impl<'a> Entry<'a> {
    pub fn get(&self, name: u64) -> Option<&Attribute<'a>> {
        self.attributes
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, value)| value)
    }

    pub fn number(&self, name: u64) -> Option<usize> {
        match self.get(name)? {
            Attribute::Number(number) => Some(*number as usize),
            _ => None,
        }
    }

    pub fn text(&self, name: u64) -> Option<&str> {
        match self.get(name)? {
            Attribute::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// The bytes of a section, in which an address is zeros with the name of a symbol.
#[derive(Default)]
struct Section<'a> {
    bytes: Vec<u8>,
    symbols: BTreeMap<usize, &'a str>,
    next: usize,
}

impl<'a> Section<'a> {
    fn find(ptx: &'a str, name: &str) -> Self {
        let is_start = |line: &&str| line.starts_with(".section") && line.ends_with(name);
        let lines = ptx
            .lines()
            .map(str::trim)
            .skip_while(|line| !is_start(line))
            .take_while(|&line| line != "}");
        let mut section = Self::default();
        for (directive, values) in lines.filter_map(|line| line.split_once(char::is_whitespace)) {
            let Some(width @ (8 | 16 | 32 | 64)) = directive
                .strip_prefix(".b")
                .and_then(|width| width.parse::<usize>().ok())
            else {
                continue;
            };
            for value in values.split(',').map(str::trim) {
                let number = value.parse::<i64>().unwrap_or_else(|_| {
                    section.symbols.insert(section.bytes.len(), value);
                    0
                });
                section
                    .bytes
                    .extend_from_slice(&number.to_le_bytes()[..width / 8]);
            }
        }
        section
    }

    fn take(&mut self, len: usize) -> Option<&[u8]> {
        let start = self.next;
        self.next = start.checked_add(len)?;
        self.bytes.get(start..self.next)
    }

    fn fixed(&mut self, len: usize) -> Option<u64> {
        Some(
            self.take(len)?
                .iter()
                .rfold(0, |number, &byte| number << 8 | u64::from(byte)),
        )
    }

    fn leb128(&mut self) -> Option<u64> {
        let len = self
            .bytes
            .get(self.next..)?
            .iter()
            .position(|byte| byte & 0x80 == 0)?
            + 1;
        Some(leb128(self.take(len)?))
    }

    fn attribute(&mut self, form: u64) -> Option<Attribute<'a>> {
        let block_len = match form {
            form::BLOCK2 => self.fixed(2)?,
            form::BLOCK4 => self.fixed(4)?,
            form::BLOCK => self.leb128()?,
            form::BLOCK1 => self.fixed(1)?,
            form::STRING => {
                let len = self
                    .bytes
                    .get(self.next..)?
                    .iter()
                    .position(|&byte| byte == 0)?;
                return Some(Attribute::Text(
                    String::from_utf8_lossy(&self.take(len + 1)?[..len]).into_owned(),
                ));
            }
            form::DATA1 | form::FLAG | form::REF1 => return self.fixed(1).map(Attribute::Number),
            form::DATA2 | form::REF2 => return self.fixed(2).map(Attribute::Number),
            form::DATA4 | form::STRP | form::REF4 => return self.fixed(4).map(Attribute::Number),
            form::ADDR | form::DATA8 | form::REF_ADDR | form::REF8 => {
                return self.fixed(8).map(Attribute::Number);
            }
            form::SDATA | form::UDATA | form::REF_UDATA => {
                return self.leb128().map(Attribute::Number);
            }
            _ => return None,
        };
        let start = self.next;
        let bytes = self.take(block_len as usize)?.to_vec();
        Some(Attribute::Block(
            bytes,
            self.symbols
                .range(start..self.next)
                .next()
                .map(|(_, symbol)| *symbol),
        ))
    }
}

/// The number that all these bytes encode.
pub fn leb128(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rfold(0, |number, byte| number << 7 | u64::from(byte & 0x7f))
}

/// What the entries with one code have in common.
struct Abbreviation {
    tag: u64,
    has_children: bool,
    /// The name and the form of each attribute.
    attributes: Vec<(u64, u64)>,
}

fn abbreviations(mut section: Section) -> Option<HashMap<u64, Abbreviation>> {
    let mut known = HashMap::new();
    while let code @ 1.. = section.leb128()? {
        let (tag, has_children, mut attributes) =
            (section.leb128()?, section.fixed(1)? != 0, Vec::new());
        while let pair @ (1.., _) = (section.leb128()?, section.leb128()?) {
            attributes.push(pair);
        }
        known.insert(
            code,
            Abbreviation {
                tag,
                has_children,
                attributes,
            },
        );
    }
    Some(known)
}

/// Every entry by its offset, unless the PTX has none that can be read.
pub fn read(ptx: &str) -> Option<BTreeMap<usize, Entry<'_>>> {
    /// The unit's length, its version, the offset of its abbreviations, and the size of an address.
    const HEADER_BYTES: usize = 4 + 2 + 4 + 1;
    let ptx = &ptx[ptx.find(".section")?..];
    let abbreviations = abbreviations(Section::find(ptx, ".debug_abbrev"))?;
    let mut section = Section::find(ptx, ".debug_info");
    section.take(HEADER_BYTES)?;
    let (mut entries, mut parents) = (BTreeMap::<usize, Entry>::new(), Vec::new());
    while section.next < section.bytes.len() {
        let offset = section.next;
        let code = section.leb128()?;
        if code == 0 {
            parents.pop();
            continue;
        }
        let Abbreviation {
            tag,
            has_children,
            attributes,
        } = abbreviations.get(&code)?;
        let attributes = attributes
            .iter()
            .map(|&(name, form)| Some((name, section.attribute(form)?)))
            .collect::<Option<_>>()?;
        if let Some(parent) = parents.last() {
            entries.get_mut(parent)?.children.push(offset);
        }
        entries.insert(
            offset,
            Entry {
                tag: *tag,
                attributes,
                children: Vec::new(),
            },
        );
        parents.extend(has_children.then_some(offset));
    }
    Some(entries)
}
