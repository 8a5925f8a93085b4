//! Reading the name and the parameters of a built-in from its Itanium symbol.

use crate::value::Scalar;

/// The type of a parameter. A pointer has the scalar and the lanes of what it points to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: usize,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Number,
    Pointer,
    Image,
    Sampler,
    Event,
    MemoryOrder,
}

impl Type {
    pub fn of(scalar: Scalar, lanes: usize) -> Self {
        Self {
            scalar,
            lanes,
            role: Role::Number,
        }
    }

    /// Whether it is passed as 64 bits, whatever its scalar is.
    pub fn is_address(self) -> bool {
        !matches!(self.role, Role::Number | Role::MemoryOrder)
    }
}

/// Takes a name that follows its length, as in `5fract`.
pub fn source_name<'a>(text: &mut &'a str) -> Option<&'a str> {
    let (len, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let (name, rest) = rest.split_at_checked(len.parse().ok()?)?;
    *text = rest;
    Some(name)
}

/// A function's name as it is written.
pub fn plain_name(symbol: &str) -> &str {
    symbol
        .strip_prefix("_Z")
        .and_then(|mut rest| source_name(&mut rest))
        .unwrap_or(symbol)
}

/// The parameters, of which a symbol that is not mangled shows none.
pub fn params(symbol: &str) -> Option<Vec<Type>> {
    let mut params = Vec::new();
    let Some(mut rest) = symbol.strip_prefix("_Z") else {
        return Some(params);
    };
    source_name(&mut rest)?;
    let mut substitutions = Vec::new();
    while !matches!(rest, "" | "v") {
        params.push(parse(&mut rest, &mut substitutions)?);
    }
    Some(params)
}

/// Takes one type. `substitutions` holds the earlier types, which `S_`, `S0_` and so on refer to.
fn parse(text: &mut &str, substitutions: &mut Vec<Type>) -> Option<Type> {
    if let Some(scalar) = scalar(text) {
        return Some(Type::of(scalar, 1));
    }
    let ty = if let Some(rest) = text.strip_prefix('S') {
        let (number, rest) = rest.split_once('_')?;
        *text = rest;
        return substitutions
            .get(usize::from_str_radix(number, 36).map_or(0, |number| number + 1))
            .copied();
    } else if let Some(rest) = text.strip_prefix("Dv") {
        let (lanes, rest) = rest.split_once('_')?;
        *text = rest;
        Type::of(
            scalar(text)?,
            lanes
                .parse()
                .ok()
                .filter(|lanes| (2..=16).contains(lanes))?,
        )
    } else if let Some(rest) = text.strip_prefix('P') {
        *text = rest;
        Type {
            role: Role::Pointer,
            ..parse(text, substitutions)?
        }
    } else if let Some(rest) = text.strip_prefix("U7_Atomic") {
        *text = rest;
        parse(text, substitutions)?
    } else if text.starts_with(['U', 'V', 'K']) {
        if let Some(rest) = text.strip_prefix('U') {
            *text = rest;
            source_name(text)?;
        }
        *text = text.trim_start_matches(['V', 'K']);
        parse(text, substitutions)?
    } else {
        let (scalar, role) = match source_name(text)? {
            "ocl_sampler" => (Scalar::U64, Role::Sampler),
            "ocl_event" => (Scalar::U64, Role::Event),
            "memory_order" => (Scalar::I32, Role::MemoryOrder),
            "memory_scope" => (Scalar::I32, Role::Number),
            name if name.starts_with("ocl_image") => (Scalar::U64, Role::Image),
            _ => return None,
        };
        Type {
            scalar,
            lanes: 1,
            role,
        }
    };
    substitutions.push(ty);
    Some(ty)
}

fn scalar(text: &mut &str) -> Option<Scalar> {
    let (code, rest) = text.split_at_checked(if text.starts_with('D') { 2 } else { 1 })?;
    let scalar = match code {
        "c" | "a" => Scalar::signed(8),
        "h" | "b" | "v" => Scalar::unsigned(8),
        "s" => Scalar::signed(16),
        "t" => Scalar::unsigned(16),
        "i" => Scalar::I32,
        "j" => Scalar::U32,
        "l" => Scalar::signed(64),
        "m" => Scalar::U64,
        "Dh" => Scalar::F16,
        "f" => Scalar::F32,
        "d" => Scalar::float(64),
        _ => return None,
    };
    *text = rest;
    Some(scalar)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn substitutions_and_qualifiers_are_read() {
        let float4 = Type::of(Scalar::F32, 4);
        let pointer = Type {
            role: Role::Pointer,
            ..float4
        };
        assert_eq!(params("_Z5fractDv4_fPU3AS1S_").unwrap(), [float4, pointer]);
        assert_eq!(plain_name("_Z5fractDv4_fPU3AS1S_"), "fract");
        let atomic = params("_Z20atomic_load_explicitPU3AS1VU7_Atomici12memory_order").unwrap();
        assert_eq!(
            Vec::from_iter(atomic.iter().map(|ty| ty.role)),
            [Role::Pointer, Role::MemoryOrder]
        );
    }
}
