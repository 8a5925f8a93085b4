//! Narrowing an access to some components of a vector.
//!
//! For `v[i].x = 1`, clang loads and stores the whole vector. Another work-item may own `v[i].y`,
//! so that would be a race which the source does not have.

use super::{Line, names, operands};
use crate::finding::Access;
use std::collections::{HashMap, HashSet};

/// A load of a whole vector whose value has one use.
struct VectorLoad<'a> {
    /// The position of its line.
    position: usize,
    lanes: usize,
    element: &'a str,
    /// Its address, with the type of that.
    pointer: &'a str,
}

/// A function's body, with scalar accesses in place of those that need only part of a vector.
pub fn narrow_accesses(body: &[&str]) -> Vec<String> {
    let lines: Vec<Line> = body.iter().map(|text| Line::parse(text)).collect();
    let mut mentions: HashMap<&str, usize> = HashMap::new();
    for name in body.iter().flat_map(|text| names(text, '%')) {
        *mentions.entry(name).or_default() += 1;
    }
    let variables: HashSet<&str> = lines
        .iter()
        .filter(|line| line.opcode == "alloca")
        .map(|line| line.result)
        .collect();

    // A value with one use is named twice, since its definition counts too.
    let has_one_use = |name: &str| mentions.get(name) == Some(&2);

    let mut edited: Vec<String> = body.iter().map(|&text| text.to_owned()).collect();
    let mut loads = HashMap::new();
    for (position, line) in lines.iter().enumerate() {
        if let Some(load) = vector_load(line, position) {
            let is_private = names(load.pointer, '%').any(|name| variables.contains(name));
            if has_one_use(line.result) && !is_private {
                loads.insert(line.result, load);
            }
            continue;
        }
        // A later use may follow a store that has changed the vector.
        let is_adjacent = |load: &&VectorLoad| {
            lines[load.position + 1..position]
                .iter()
                .all(|between| between.opcode == "shufflevector")
        };
        let Some(load) = line
            .operand(0)
            .rsplit(' ')
            .next()
            .and_then(|name| loads.get(name))
            .filter(is_adjacent)
        else {
            continue;
        };
        let is_stored_back = lines.get(position + 1).is_some_and(|next| {
            next.opcode == "store"
                && next.operand(0).ends_with(&format!(" {}", line.result))
                && next.operand(1) == load.pointer
                && has_one_use(line.result)
        });
        let mut narrow = Narrowed {
            load,
            position,
            location: line.location(),
            lines: Vec::new(),
        };
        let Some(access) = narrow.replace(line, is_stored_back) else {
            continue;
        };
        edited[load.position] = placeholder(lines[load.position].result);
        if access == Access::Write {
            narrow.lines.push(placeholder(line.result));
            edited[position + 1].clear();
        }
        edited[position] = narrow.lines.join("\n");
    }
    edited
        .iter()
        .flat_map(|text| text.lines())
        .map(str::to_owned)
        .collect()
}

/// Unnamed values must be numbered without gaps, so one that is no longer needed is still defined.
fn placeholder(name: &str) -> String {
    format!("  {name} = bitcast i8 0 to i8")
}

fn vector_load<'a>(line: &Line<'a>, position: usize) -> Option<VectorLoad<'a>> {
    let ty = line.operand(0).trim_start_matches("volatile ");
    let (lanes, element) = ty.strip_prefix('<')?.strip_suffix('>')?.split_once(" x ")?;
    let lanes = lanes.parse().ok().filter(|_| line.opcode == "load")?;
    Some(VectorLoad {
        position,
        lanes,
        element,
        pointer: line.operand(1),
    })
}

/// The source of each lane of a `shufflevector`, unless the lane is undefined.
fn mask(shuffle: &Line) -> Option<Vec<Option<usize>>> {
    let (ty, lanes) = shuffle.operand(2).split_once("> ")?;
    if lanes == "zeroinitializer" {
        return Some(vec![Some(0); ty[1..].split(' ').next()?.parse().ok()?]);
    }
    let lanes = operands(lanes.strip_prefix('<')?.strip_suffix('>')?);
    Some(
        lanes
            .iter()
            .map(|lane| lane.strip_prefix("i32 ")?.parse().ok())
            .collect(),
    )
}

/// The scalar accesses that replace one use of a vector.
struct Narrowed<'a> {
    load: &'a VectorLoad<'a>,
    position: usize,
    location: String,
    lines: Vec<String>,
}

impl Narrowed<'_> {
    /// Emits the accesses that `line` amounts to, unless it needs the whole vector. `is_stored_back`
    /// says that its result goes straight to the address that the vector came from.
    fn replace(&mut self, line: &Line, is_stored_back: bool) -> Option<Access> {
        let second = line.operand(1);
        let has_one_source = second.ends_with(" poison") || second.ends_with(" undef");
        match line.opcode {
            "extractelement" => self.load(line.result, second).and(Some(Access::Read)),
            "insertelement" if is_stored_back => {
                self.store(second, line.operand(2)).and(Some(Access::Write))
            }
            "shufflevector" if has_one_source => self.load_swizzle(line).and(Some(Access::Read)),
            "shufflevector" if is_stored_back => self.store_swizzle(line).and(Some(Access::Write)),
            _ => None,
        }
    }

    fn fresh_name(&self) -> String {
        format!("%kt.lane.{}.{}", self.position, self.lines.len())
    }

    fn emit(&mut self, instruction: String) {
        self.lines.push(format!("  {instruction}{}", self.location));
    }

    /// The address of one component, with the type of that.
    fn component(&mut self, index: &str) -> Option<String> {
        let VectorLoad {
            element, pointer, ..
        } = self.load;
        let end = if pointer.starts_with("ptr addrspace(") {
            pointer.find(')')? + 1
        } else {
            "ptr".len()
        };
        let name = self.fresh_name();
        self.emit(format!(
            "{name} = getelementptr {element}, {pointer}, {index}"
        ));
        Some(format!("{} {name}", pointer.get(..end)?))
    }

    fn load(&mut self, result: &str, index: &str) -> Option<()> {
        let address = self.component(index)?;
        self.emit(format!("{result} = load {}, {address}", self.load.element));
        Some(())
    }

    fn store(&mut self, value: &str, index: &str) -> Option<()> {
        let address = self.component(index)?;
        self.emit(format!("store {value}, {address}"));
        Some(())
    }

    fn load_swizzle(&mut self, shuffle: &Line) -> Option<()> {
        let mask = mask(shuffle)?;
        let element = self.load.element;
        let ty = format!("<{} x {element}>", mask.len());
        let mut vector = "undef".to_owned();
        for (lane, source) in mask.iter().enumerate() {
            let Some(source) = source.filter(|&source| source < self.load.lanes) else {
                continue;
            };
            let scalar = self.fresh_name() + ".value";
            self.load(&scalar, &format!("i32 {source}"))?;
            let next = self.fresh_name();
            self.emit(format!(
                "{next} = insertelement {ty} {vector}, {element} {scalar}, i32 {lane}"
            ));
            vector = next;
        }
        self.emit(format!(
            "{} = bitcast {ty} {vector} to {ty}",
            shuffle.result
        ));
        Some(())
    }

    fn store_swizzle(&mut self, shuffle: &Line) -> Option<()> {
        for (lane, source) in mask(shuffle)?.into_iter().enumerate() {
            if source == Some(lane) {
                continue;
            }
            let source = source?.checked_sub(self.load.lanes)?;
            let scalar = self.fresh_name();
            self.emit(format!(
                "{scalar} = extractelement {}, i32 {source}",
                shuffle.operand(1)
            ));
            self.store(
                &format!("{} {scalar}", self.load.element),
                &format!("i32 {lane}"),
            )?;
        }
        Some(())
    }
}
