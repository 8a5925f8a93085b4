//! Arrays in the formats of other programs.

mod fields;
mod foreign;
pub mod npy;

use crate::data::{Array, Layout, Leaf, Scalar};
use crate::failure::{Failure, Result};
use crate::package::{package_root, unreadable};
use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader};
use std::path::Path;

#[cfg(feature = "png")]
mod png;

pub use foreign::Foreign;

/// Reads a `.npy` file or a PNG for `parameter`. The file must hold one of `layouts`, and the first
/// of them is the one that an error asks for.
pub fn read_file(path: &Path, parameter: &str, layouts: &[&'static Layout]) -> Result<Array> {
    let wanted = layouts[0];
    let foreign = match open(path, wanted.leaves.len()) {
        Ok(Ok(foreign)) => foreign,
        Ok(Err(problem)) => {
            return Err(
                Failure::setup(format!("cannot read `{}`: {problem}", path.display())).into(),
            );
        }
        Err(error) => return Err(unreadable(path, &error).into()),
    };
    if let Some(array) = layouts.iter().find_map(|layout| foreign.exactly(layout)) {
        return Ok(array);
    }
    let headline = format!(
        "`{}` holds {}, and `{parameter}` holds `{}`",
        path.display(),
        foreign.describe(),
        wanted.rust_name
    );
    let hint = match wanted.leaves.len() {
        _ if !foreign.has_lanes_in_shape => {
            "give the parameter one lane for each channel".to_owned()
        }
        _ if foreign.is_structured() && wanted.builtin.is_none() => wanted_fields(wanted),
        1 if foreign.is_wider_than(wanted) => "convert the file with `astype`; for a result, \
                                               declare `f64` elements and add `stored_as`"
            .to_owned(),
        1 => "convert the file with `astype`, or change the parameter's type".to_owned(),
        lanes => format!(
            "each element needs {lanes} numbers of its own types, as the last axis or as fields"
        ),
    };
    let mut failure = Failure::setup(headline).hint(hint);
    if wanted.holds(Scalar::Bf16) {
        failure = failure.hint("give each `Bf16` as a `float32` whose low 16 bits are zero");
    }
    Err(failure.into())
}

/// The hint for an array whose fields are not those of a struct.
pub fn wanted_fields(layout: &Layout) -> String {
    const MOST_LISTED: usize = 12;
    let describe = |leaf: &Leaf| {
        format!(
            "{}: {}",
            leaf.path.trim_start_matches('.'),
            leaf.scalar.rust_name()
        )
    };
    let mut fields: Vec<String> = layout
        .leaves
        .iter()
        .take(MOST_LISTED)
        .map(describe)
        .collect();
    if layout.leaves.len() > MOST_LISTED {
        fields.push("..".to_owned());
    }
    format!(
        "fields are matched by name, and `{}` has {{{}}}",
        layout.rust_name,
        fields.join(", ")
    )
}

/// Reads a file in the format that its first bytes show. `lanes` is how many scalars an element
/// has. The inner error says what is wrong with the contents.
fn open(path: &Path, lanes: usize) -> io::Result<Result<Foreign, String>> {
    let file = File::open(package_root().join(path))?;
    let len = file.metadata()?.len();
    let mut file = BufReader::new(file);
    let start = file.fill_buf()?;
    let problem = if start.is_empty() {
        "it is empty"
    } else if start.starts_with(npy::MAGIC) || npy::MAGIC.starts_with(start) {
        return Ok(npy::read(&mut file, len));
    } else if start.starts_with(b"\x89PNG") {
        return Ok(read_png(file, len, lanes));
    } else if start.starts_with(b"PK") {
        "it is an archive; save each array with `numpy.save`"
    } else if start.starts_with(b"version https://git-lfs") {
        "it is only a pointer of Git LFS; run `git lfs pull`"
    } else {
        "it is neither a `.npy` file nor a PNG"
    };
    Ok(Err(problem.to_owned()))
}

#[cfg(feature = "png")]
use self::png::read as read_png;

#[cfg(not(feature = "png"))]
fn read_png(_: BufReader<File>, _: u64, _: usize) -> Result<Foreign, String> {
    Err("it is a PNG; add `features = [\"png\"]` to kernel-test in Cargo.toml".to_owned())
}
