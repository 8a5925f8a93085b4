//! The tables in `main.c` that describe the case of an export.

use super::contents::Files;
use super::reproducer::{ExportedArgument, ExportedLaunch, ExportedMemory, Reproducer};
use crate::data::{Addressing, Leaf, Scalar, Shape};
use crate::diagnose::Poison;

/// What an output starts with in each round.
const POISONS: [Poison; 4] = [
    Poison::First,
    Poison::Second,
    Poison::Highest,
    Poison::Lowest,
];

/// The C definitions of `the_case` and of the tables that it points to. `form` and `file` say how
/// and where the program is stored. The data files that the tables name are added to `files`.
pub fn definitions<'a>(
    reproducer: &'a Reproducer,
    form: &str,
    file: &str,
    files: &mut Files<'a>,
) -> String {
    let mut tables = String::new();
    let mut memories = Vec::new();
    for (position, memory) in reproducer.memories.iter().enumerate() {
        memories.push(memory_row(position, memory, &mut tables, files));
    }
    let mut launches = Vec::new();
    for (position, launch) in reproducer.launches.iter().enumerate() {
        launches.push(launch_row(position, launch, &mut tables));
    }
    let has_poison = reproducer.memories.iter().any(|memory| memory.is_poisoned);
    let mut members = vec![
        format!(".test = {}", text(&reproducer.test)),
        format!(".failure = {}", text(&reproducer.failure)),
        format!(".device = {}", text(&reproducer.device)),
        format!(".form = {form}, .program = {}", text(file)),
        format!(".options = {}", text(&reproducer.program.options)),
        format!(".rounds = {}", if has_poison { POISONS.len() } else { 1 }),
        format!(".varies = {}", u8::from(reproducer.varies)),
        format!(
            ".memories = {}",
            table(&mut tables, "Memory", "memories", &memories)
        ),
        format!(
            ".launches = {}",
            table(&mut tables, "Launch", "launches", &launches)
        ),
    ];
    if !reproducer.limitations.is_empty() {
        members.push(format!(
            ".limitation = {}",
            text(&reproducer.limitations.join("; "))
        ));
    }
    tables += &format!(
        "static const Case the_case = {{\n    {},\n}};\n",
        members.join(",\n    ")
    );
    tables
}

/// Adds an array to `tables`, and returns the initialisers of a pointer to it and of its length.
fn table(tables: &mut String, ty: &str, name: &str, rows: &[String]) -> String {
    // C has no empty arrays.
    if rows.is_empty() {
        return "NULL, 0".to_owned();
    }
    *tables += &format!(
        "static const {ty} {name}[] = {{\n    {{{}}},\n}};\n",
        rows.join("},\n    {")
    );
    format!("{name}, {}", rows.len())
}

fn memory_row<'a>(
    position: usize,
    memory: &'a ExportedMemory,
    tables: &mut String,
    files: &mut Files<'a>,
) -> String {
    let contents = &*memory.contents;
    let layout = contents.layout;
    let role = match &memory.intervals {
        Some(intervals) if intervals.is_unordered => "UNORDERED_RESULT",
        Some(_) => "RESULT",
        None if memory.is_input => "INPUT",
        None => "SCRATCH",
    };
    let mut row = format!(
        ".name = {}, .role = {role}, .element_size = {}, .count = {}",
        text(memory.name),
        layout.size,
        contents.len()
    );
    let mut add_file = |row: &mut String, member: &str, bytes: &'a [u8]| {
        // The position keeps `a` and `A` apart on a system that does not.
        let name = format!("{position}-{}.{member}.bin", memory.name);
        *row += &format!(",\n     .{member} = {}", text(&name));
        files.push((name, bytes.into()));
    };
    if memory.is_poisoned {
        let poisons = POISONS.map(|poison| poison.array(layout, Shape::line(1)).bytes().to_vec());
        row += &format!(",\n     .poisons = {}", binary(&poisons.concat()));
    } else {
        add_file(&mut row, "initial", contents.bytes());
    }
    if let Some(intervals) = &memory.intervals {
        add_file(&mut row, "expected", intervals.expected.bytes());
        add_file(&mut row, "lowest", intervals.lowest.bytes());
        add_file(&mut row, "highest", intervals.highest.bytes());
        if layout.is_complex() && !intervals.is_unordered {
            row += ",\n     .is_complex = 1";
        }
        if intervals.outliers > 0 {
            row += &format!(",\n     .outliers = {}", intervals.outliers);
        }
        if let Some(nmse) = intervals.nmse.filter(|nmse| nmse.is_finite()) {
            row += &format!(",\n     .has_nmse = 1, .nmse = {nmse:e}");
        }
        let compared = layout.leaves.iter().filter(|leaf| leaf.compared);
        let fields: Vec<String> = compared
            .map(|leaf| field_row(leaf, intervals.compares_bits))
            .collect();
        row += &format!(
            ",\n     .fields = {}",
            table(tables, "Field", &format!("fields_{position}"), &fields)
        );
    }
    if let Some([order, channel]) = memory.image_format {
        let rank = contents.shape.rank;
        // OpenCL has no empty images.
        let region = [0, 1, 2].map(|axis| contents.shape.reversed().sizes[axis].max(1));
        row += &format!(
            ",\n     .image_rank = {rank}, .channel_order = {order:#x}, .channel_type = {channel:#x}, \
             .region = {}",
            sizes(region)
        );
    }
    row
}

fn field_row(leaf: &Leaf, compares_bits: bool) -> String {
    let ty = match leaf.scalar {
        float if float.is_float() && leaf.tolerance.map_or(compares_bits, |own| own.bits) => {
            "FLOAT_BITS"
        }
        float if float.is_float() => "FLOAT",
        signed if signed.is_signed() => "SIGNED",
        _ => "UNSIGNED",
    };
    format!(
        "{}, {}, {}, {ty}, {}",
        text(&leaf.path),
        leaf.offset,
        leaf.scalar.size(),
        u8::from(leaf.scalar == Scalar::Bf16)
    )
}

fn launch_row(position: usize, launch: &ExportedLaunch, tables: &mut String) -> String {
    let grid = &launch.grid;
    let arguments: Vec<String> = launch.arguments.iter().map(argument_row).collect();
    format!(
        ".kernel = {}, .rank = {}, .offset = {}, .global = {}, .local = {}, .shared = {},\n     .arguments = {}",
        text(&launch.kernel),
        grid.global.rank,
        sizes(grid.offset),
        sizes(grid.global.sizes),
        sizes(grid.local.map_or([0; 3], |local| local.sizes)),
        grid.shared,
        table(
            tables,
            "Argument",
            &format!("arguments_{position}"),
            &arguments
        ),
    )
}

fn argument_row(argument: &ExportedArgument) -> String {
    match argument {
        ExportedArgument::Bytes(bytes) => format!(
            ".kind = VALUE, .bytes = {}, .size = {}",
            binary(bytes),
            bytes.len()
        ),
        ExportedArgument::Memory((memory, None)) => format!(".kind = MEMORY, .memory = {memory}"),
        ExportedArgument::Memory((memory, Some(bytes))) => format!(
            ".kind = VIEW, .memory = {memory}, .origin = {}, .size = {}",
            bytes.start,
            bytes.len()
        ),
        ExportedArgument::Local(size) => format!(".kind = LOCAL, .size = {size}"),
        ExportedArgument::Sampler(sampler) => {
            let addressing = match sampler.addressing {
                Addressing::None => "NONE",
                Addressing::ClampToEdge => "CLAMP_TO_EDGE",
                Addressing::Clamp => "CLAMP",
                Addressing::Repeat => "REPEAT",
                Addressing::MirroredRepeat => "MIRRORED_REPEAT",
            };
            let [normalized, linear] = [sampler.normalized, sampler.linear].map(u8::from);
            format!(
                ".kind = SAMPLER, .normalized = {normalized}, .linear = {linear}, .addressing = {addressing}"
            )
        }
        ExportedArgument::Null => ".kind = NULL_POINTER".to_owned(),
    }
}

fn sizes([x, y, z]: [usize; 3]) -> String {
    format!("{{{x}, {y}, {z}}}")
}

/// A string literal. Nothing in the text can end it, start an escape or form a trigraph.
fn text(text: &str) -> String {
    literal(text.as_bytes(), |byte| {
        matches!(byte, b' '..=b'~') && !b"\"\\?".contains(&byte)
    })
}

fn binary(bytes: &[u8]) -> String {
    literal(bytes, |_| false)
}

fn literal(bytes: &[u8], is_plain: fn(u8) -> bool) -> String {
    let mut literal = String::from('"');
    for &byte in bytes {
        if is_plain(byte) {
            literal.push(byte.into());
        } else {
            literal += &format!("\\{byte:03o}");
        }
    }
    literal + "\""
}
