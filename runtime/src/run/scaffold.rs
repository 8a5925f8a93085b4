//! `--scaffold`: a first test for each kernel of a file, from the signatures that a driver reports.

use super::config::Config;
use super::death;
use super::inventory::Inventory;
use super::pool::Pool;
use crate::data::Scalar;
use crate::failure::{Result, refuse};
use crate::signature::{AddressSpace, Param, Signature, Type};
use crate::worker::{Reply, Request};
use std::collections::BTreeMap;
use std::path::Path;

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern false final fn for gen if impl in \
    let loop macro match mod move mut override priv pub ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";
/// Names that cannot be raw identifiers, or that mean something else in a test file.
const RESERVED: [&str; 6] = ["self", "super", "crate", "_", "main", "rng"];

pub fn print(config: &Config, file: &Path) -> Result {
    let inventory = Inventory::take(config)?;
    let mut devices = inventory.select(config)?;
    // The most capable device builds the most files.
    devices.sort_by_key(|device| {
        (
            !device.fp64,
            !device.has_extension("cl_khr_fp16"),
            device.capabilities().slow.is_some(),
        )
    });
    let Some(device) = devices.first() else {
        return Err(inventory.none_selected(config).into());
    };
    let options = config.options.clone().unwrap_or_default();
    let mut worker = Pool::new(Vec::new()).start(std::slice::from_ref(device), config)?;
    let request = Request::Signatures {
        file: file.to_owned(),
        options: options.clone(),
    };
    let answer = worker.ask(&request, config.timeout(None));
    let signatures = match answer.reply {
        Ok(Reply::Signatures(signatures)) => signatures,
        _ => {
            let failure = death::unanswered(answer, "building the program");
            let builds = failure.kind == crate::failure::Kind::Build;
            return Err(if builds {
                failure.hint("if it needs defines, pass them with `--options \"-DNAME=value\"`")
            } else {
                failure
            }
            .into());
        }
    };
    if signatures.is_empty() {
        refuse!("`{}` has no kernels", file.display());
    }
    let mut scaffold = Scaffold {
        file: file.to_string_lossy().into_owned(),
        options,
        structs: BTreeMap::new(),
    };
    let names: Vec<_> = signatures
        .iter()
        .map(|signature| signature.name.as_str())
        .collect();
    let tests: String = signatures
        .iter()
        .map(|signature| scaffold.test(signature, &identifier(&signature.name, &names)))
        .collect();
    let structs: String = scaffold.structs.iter().map(|(name, size)| {
        format!("// Replace `bytes` with the struct's fields.\n#[derive(Clone, Copy, Element)]\n#[repr(C)]\nstruct {name} {{\n    bytes: [u8; {size}],\n}}\n\n")
    }).collect();
    print!("use kernel_test::prelude::*;\n\n{structs}{tests}kernel_test::main!();\n");
    Ok(())
}

/// A snake-case Rust name for one of `all`, distinct from those of the others.
fn identifier(name: &str, all: &[&str]) -> String {
    let plain = |name: &str| {
        name.to_lowercase()
            .replace('$', "_")
            .split('_')
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("_")
    };
    let lower = plain(name);
    let twins: Vec<_> = all.iter().filter(|other| plain(other) == lower).collect();
    match twins.iter().position(|other| **other == name) {
        Some(position) if twins.len() > 1 && name != lower => format!("{lower}_{}", position + 1),
        _ if RESERVED.contains(&lower.as_str()) || !lower.starts_with(char::is_alphabetic) => {
            format!("the_{lower}")
        }
        _ if KEYWORDS.split_whitespace().any(|keyword| keyword == lower) => format!("r#{lower}"),
        _ => lower,
    }
}

fn is_integer(param: &Param) -> bool {
    !param.is_pointer() && matches!(param.ty, Type::Builtin(scalar, 1) if !scalar.is_float())
}

/// Which parameters are likely sizes: a width and a height, else every length, else a lone integer.
fn likely_sizes(params: &[Param]) -> Vec<usize> {
    let integers = || (0..params.len()).filter(|&at| is_integer(&params[at]));
    let named = |names: &[&str]| {
        integers().find(|&at| {
            names
                .iter()
                .any(|name| params[at].name.eq_ignore_ascii_case(name))
        })
    };
    if let (Some(width), Some(height)) = (
        named(&["w", "width", "cols", "columns", "nx"]),
        named(&["h", "height", "rows", "ny"]),
    ) {
        return vec![width, height];
    }
    let sounds_long = |&at: &usize| {
        ["len", "size", "count", "num", "elem"]
            .iter()
            .any(|part| params[at].name.to_lowercase().contains(part))
    };
    let alone = integers().next().filter(|_| integers().count() == 1);
    named(&["n"])
        .or_else(|| integers().find(sounds_long))
        .or(alone)
        .into_iter()
        .collect()
}

struct Scaffold {
    file: String,
    options: String,
    /// The stand-ins for the kernels' structs, with their sizes.
    structs: BTreeMap<String, usize>,
}

impl Scaffold {
    fn test(&mut self, signature: &Signature, function: &str) -> String {
        let params = &signature.params;
        let is_written =
            |param: &Param| matches!(param.space, Some(AddressSpace::Global)) && !param.read_only;
        if !params.iter().any(is_written) {
            let (file, options, name) = (&self.file, &self.options, &signature.name);
            return format!(
                "// This kernel writes no buffer, so there is no result to declare.\n#[kernel_test]\nfn {function}(device: &Device) -> Result {{\n    \
                 let program = device.program({file:?}).options({options:?}).build()?;\n    let _kernel = program.kernel({name:?})?;\n    todo!(\"launch it, and assert something\")\n}}\n\n"
            );
        }
        let all: Vec<_> = signature.names();
        let names: Vec<_> = all.iter().map(|name| identifier(name, &all)).collect();
        let sizes = likely_sizes(params);
        let mut lines = Vec::new();
        let mut extents: Vec<String> = sizes.iter().map(|&at| names[at].clone()).collect();
        let rank = params
            .iter()
            .filter_map(|param| {
                if let Type::Image(rank) = param.ty {
                    Some(rank)
                } else {
                    None
                }
            })
            .max()
            .unwrap_or(1)
            .max(sizes.len());
        let own = ["test_width", "test_height", "test_depth"];
        extents.extend(
            (extents.len()..rank)
                .map(|axis| if rank == 1 { "test_len" } else { own[axis] }.to_owned()),
        );
        lines.extend(
            extents
                .iter()
                .map(|name| format!("#[sizes(1..={})] {name}: usize", [4096, 100, 20][rank - 1])),
        );
        let group = signature
            .required_group
            .unwrap_or([[64, 1, 1], [8, 8, 1], [4, 4, 4]][rank - 1]);
        let dims = rank.max(
            group
                .iter()
                .rposition(|&size| size > 1)
                .map_or(0, |axis| axis + 1),
        );
        let rest = (0..params.len()).filter(|at| !sizes.contains(at));
        lines.extend(
            rest.map(|at| {
                self.parameter(&params[at], &names[at], &extents, group.iter().product())
            }),
        );

        let list = |items: Vec<String>| {
            if items.len() == 1 {
                items.concat()
            } else {
                format!("[{}]", items.join(", "))
            }
        };
        let mut keys = vec![format!("source = {:?}", self.file)];
        keys.extend(
            (function.trim_start_matches("r#") != signature.name)
                .then(|| format!("kernel = {:?}", signature.name)),
        );
        keys.push(format!(
            "global = {}",
            list(
                (0..dims)
                    .map(|axis| extents.get(axis).cloned().unwrap_or("1".to_owned()))
                    .collect()
            )
        ));
        keys.push(format!(
            "local = {}",
            list(group[..dims].iter().map(usize::to_string).collect())
        ));
        keys.extend((!self.options.is_empty()).then(|| format!("options = {:?}", self.options)));
        let binds_itself =
            |at: usize| signature.position(names[at].trim_start_matches("r#")).ok() == Some(at);
        if !(0..params.len()).all(binds_itself) {
            keys.push(format!("args({})", names.join(", ")));
        }
        let lines: String = lines.iter().map(|line| format!("    {line},\n")).collect();
        format!(
            "#[kernel_test({})]\nfn {function}(\n{lines}) {{\n    todo!(\"compute the results from the inputs\")\n}}\n\n",
            keys.join(", ")
        )
    }

    fn parameter(&mut self, param: &Param, name: &str, extents: &[String], group: usize) -> String {
        let element = match param.ty {
            Type::Struct(size) => {
                let words = param
                    .type_name
                    .trim_start_matches("struct ")
                    .split(|c: char| !c.is_ascii_alphanumeric())
                    .filter(|word| !word.is_empty());
                let name = words
                    .map(|word| word[..1].to_uppercase() + &word[1..].to_lowercase())
                    .collect::<String>()
                    + "Struct";
                self.structs.insert(name.clone(), size);
                name
            }
            _ => param.rust_element().unwrap_or("u8".to_owned()),
        };
        let domain = match param.ty {
            Type::Builtin(Scalar::F16 | Scalar::F32 | Scalar::F64, _) | Type::Image(_) => None,
            Type::Builtin(..) if !param.is_pointer() => Some("range = 1..=4"),
            Type::Builtin(..) => Some("range = 0..100"),
            _ => Some("any"),
        };
        let extent = |rank: usize| match &extents[..rank] {
            [len] => format!("len = {len}"),
            several => format!(
                "shape = [{}]",
                several.iter().rev().cloned().collect::<Vec<_>>().join(", ")
            ),
        };
        let (extent, ty) = match (param.ty, param.address_space()) {
            (Type::Sampler, _) => {
                return format!(
                    "#[init(Sampler::nearest(Addressing::ClampToEdge))] {name}: Sampler"
                );
            }
            (Type::Image(rank), _) => (
                extent(rank),
                format!(
                    "{}<Float4>",
                    ["Image1dBuffer", "Image2d", "Image3d"][rank - 1]
                ),
            ),
            (_, AddressSpace::Local) => {
                return format!("#[local(len = {group})] {name}: Local<{element}>");
            }
            (_, AddressSpace::Private) => {
                return format!(
                    "#[random{}] {name}: {element}",
                    domain
                        .map(|domain| format!("({domain})"))
                        .unwrap_or_default()
                );
            }
            _ => (extent(extents.len()), format!("[{element}]")),
        };
        match param.read_only {
            true => format!(
                "#[random({extent}{})] {name}: &{ty}",
                domain
                    .map(|domain| format!(", {domain}"))
                    .unwrap_or_default()
            ),
            false => format!("#[result({extent})] {name}: &mut {ty}"),
        }
    }
}
