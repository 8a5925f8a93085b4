//! Giving a function's values their places in the register file.
//!
//! Unoptimised PTX keeps every variable in memory, and has a new register for every result. Each
//! work-item of a group needs its own registers and stack, so variables are promoted to registers
//! here, and results share them.

use super::body::Body;
use super::instruction::{Op, Register};
use crate::value::{Site, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Moves each variable to a register if it is only ever stored whole and its address is not taken.
pub fn promote_variables(body: &mut Body) {
    // For each offset in the frame, the widest access and the narrowest store.
    let mut slots: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
    for instruction in &body.code {
        if let Op::LoadStack | Op::StoreStack = instruction.op {
            let (widest, narrowest) = slots
                .entry(instruction.immediate as usize)
                .or_insert((0, usize::MAX));
            *widest = instruction.ty.size().max(*widest);
            if instruction.op == Op::StoreStack {
                *narrowest = instruction.ty.size().min(*narrowest);
            }
        }
    }
    let mut promoted = HashMap::new();
    let mut covered = 0;
    for (&offset, &(widest, narrowest)) in &slots {
        let end = offset + widest;
        let is_alone = covered <= offset && slots.range(offset..end).count() == 1;
        if is_alone
            && narrowest >= widest
            && body.unaddressed.start <= offset
            && end <= body.unaddressed.end
        {
            promoted.insert(offset, body.temporary());
        }
        covered = covered.max(end);
    }
    for instruction in &mut body.code {
        let Some(&register) = promoted.get(&(instruction.immediate as usize)) else {
            continue;
        };
        match instruction.op {
            Op::LoadStack => instruction.operands[0] = register,
            Op::StoreStack => instruction.result = register,
            _ => continue,
        }
        instruction.op = Op::Move;
    }
}

/// Where a register is used.
#[derive(Clone, Copy)]
struct Lifetime {
    last_use: usize,
    /// The basic block that writes it before reading it, if no other block uses it.
    only_block: Option<usize>,
}

fn lifetimes(body: &Body) -> Vec<Option<Lifetime>> {
    let mut starts_block = vec![false; body.code.len() + 1];
    for (position, instruction) in body.code.iter().enumerate() {
        if let Op::Jump | Op::JumpIf(_) = instruction.op {
            starts_block[instruction.immediate as usize] = true;
            starts_block[position + 1] = true;
        }
    }
    let mut lifetimes: Vec<Option<Lifetime>> = vec![None; body.constants.len()];
    let mut block = 0;
    for (position, instruction) in body.code.iter().enumerate() {
        block += usize::from(starts_block[position]);
        let reads = instruction.operands.map(|operand| (operand, false));
        for (register, is_write) in reads.into_iter().chain([(instruction.result, true)]) {
            let lifetime = &mut lifetimes[register as usize];
            let is_in_block = lifetime.map_or(is_write, |known| known.only_block == Some(block));
            *lifetime = Some(Lifetime {
                last_use: position,
                only_block: is_in_block.then_some(block),
            });
        }
    }
    lifetimes
}

/// Renumbers the function's registers as positions in `file`. Those that live within one basic
/// block share positions, and `constants` are shared by the whole module.
///
/// It returns the registers that stand for variables, which some path may read before it writes
/// them.
pub fn allocate(
    body: &mut Body,
    file: &mut Vec<Value>,
    constants: &mut HashMap<u64, Register>,
) -> Vec<Register> {
    let mut add = |value| {
        file.push(value);
        file.len() as Register - 1
    };
    let lifetimes = lifetimes(body);
    let mut places: Vec<Option<Register>> = vec![None; lifetimes.len()];
    places[0] = Some(0);
    let mut free = Vec::new();
    let moved_to = body
        .code
        .iter()
        .filter(|instruction| instruction.op == Op::Move)
        .map(|instruction| instruction.result as usize);
    let variables: BTreeSet<usize> = moved_to
        .filter(|&number| lifetimes[number].is_some_and(|it| it.only_block.is_none()))
        .collect();
    for (position, instruction) in body.code.iter_mut().enumerate() {
        let mut ending = Vec::new();
        for register in instruction
            .operands
            .iter_mut()
            .chain([&mut instruction.result])
        {
            let number = *register as usize;
            let short_life =
                lifetimes[number].filter(|lifetime| lifetime.only_block.is_some() && number != 0);
            *register = *places[number].get_or_insert_with(|| match body.constants[number] {
                Some(bits) => *constants
                    .entry(bits)
                    .or_insert_with(|| add(Value::of(bits))),
                None => short_life
                    .and_then(|_| free.pop())
                    .unwrap_or_else(|| add(Value::undefined(Site::default()))),
            });
            if short_life.is_some_and(|lifetime| lifetime.last_use == position)
                && !ending.contains(register)
            {
                ending.push(*register);
            }
        }
        free.append(&mut ending);
    }
    variables
        .into_iter()
        .filter_map(|number| places[number])
        .collect()
}
