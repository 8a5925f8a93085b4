//! The element type that the header of a file describes.

use super::literal::Literal;
use crate::data::Scalar;
use crate::formats::foreign::{Field, Record};

/// No element has more scalars than this, so a header that claims so is refused.
const MOST_FIELDS: usize = 1 << 20;

/// The element type that `descr` describes. The error names what the file holds instead.
pub fn record(descr: &Literal) -> Result<Record, String> {
    let mut record = Record::default();
    record.name = add(&mut record, "", descr)?;
    if record.fields.is_empty() {
        return Err("elements without any number".to_owned());
    }
    Ok(record)
}

/// Appends the scalars of a type to `record`, and returns NumPy's name for that type.
fn add(record: &mut Record, path: &str, descr: &Literal) -> Result<String, String> {
    let damaged = || "elements whose description is damaged".to_owned();
    let members = match descr {
        Literal::Text(code) => return add_plain(record, path, code),
        Literal::Items(members) => members,
        _ => return Err(damaged()),
    };
    let mut names = Vec::new();
    for member in members {
        let Literal::Items(parts) = member else {
            return Err(damaged());
        };
        let [label, inner, shape @ ..] = &parts[..] else {
            return Err(damaged());
        };
        // A field that has a title is labelled `(title, name)`.
        let name = match label {
            Literal::Items(pair) => pair.last(),
            name => Some(name),
        };
        let Some(Literal::Text(name)) = name else {
            return Err(damaged());
        };
        let sizes = shape.first().map_or(Some(Vec::new()), Literal::sizes);
        let sizes = sizes.ok_or_else(damaged)?;
        let count = sizes
            .iter()
            .fold(1u128, |count, &size| count.saturating_mul(size));

        let before = record.fields.len();
        let mut ty = String::new();
        for index in 0..count {
            let index = if sizes.is_empty() {
                String::new()
            } else {
                format!("[{index}]")
            };
            ty = add(record, &format!("{path}.{name}{index}"), inner)?;
            if record.fields.len() > MOST_FIELDS {
                return Err(format!("elements of more than {MOST_FIELDS} numbers each"));
            }
            // Padding has no fields, and is never repeated.
            if record.fields.len() == before {
                break;
            }
        }
        if record.fields.len() > before {
            let repeat = if sizes.is_empty() {
                String::new()
            } else {
                format!(" {sizes:?}")
            };
            names.push(format!("{name}: {ty}{repeat}"));
        }
    }
    Ok(format!("{{{}}}", names.join(", ")))
}

/// `code` is such as `<f4`: a byte order, a class and a size.
fn add_plain(record: &mut Record, path: &str, code: &str) -> Result<String, String> {
    let mut chars = code.trim_start_matches(['<', '>', '|', '=']).chars();
    let class = chars.next().unwrap_or_default();
    let size = chars.as_str().parse::<u16>().map_or(0, usize::from);
    let (word, parts) = match class {
        'V' if size > 0 => {
            record.size += size;
            return Ok("void".to_owned());
        }
        'f' => ("float", 1),
        'i' => ("int", 1),
        'u' => ("uint", 1),
        'c' => ("complex", 2),
        'b' => ("bool", 1),
        'O' => return Err("Python objects".to_owned()),
        'U' | 'S' => return Err("strings".to_owned()),
        _ => return Err(format!("`{code}`")),
    };
    let name = if class == 'b' {
        word.to_owned()
    } else {
        format!("{word}{}", 8 * size)
    };
    let fits = |scalar: &Scalar| {
        scalar.size() * parts == size
            && scalar.is_float() == matches!(class, 'f' | 'c')
            && scalar.is_signed() != matches!(class, 'u' | 'b')
    };
    let Some(scalar) = Scalar::ALL.into_iter().find(fits) else {
        return Err(format!("`{name}`"));
    };
    for part in 0..parts {
        record.fields.push(Field {
            path: if parts > 1 {
                format!("{path}[{part}]")
            } else {
                path.to_owned()
            },
            scalar,
            offset: record.size,
            is_swapped: code.starts_with('>'),
        });
        record.size += scalar.size();
    }
    Ok(name)
}
