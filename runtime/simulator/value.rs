//! The contents of a register, and the types that instructions read them as.

/// A line of source, packed as the number of its file in the high bits and of its line in the low
/// ones. The default stands for no line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site(u32);

impl Site {
    const LINE_BITS: u32 = 21;

    /// The bit above the line, which only the origin of an undefined value has.
    const ABSENT_LANE: u32 = 1 << Self::LINE_BITS;

    const FILE_SHIFT: u32 = Self::LINE_BITS + 1;

    pub fn new(file: u32, line: u32) -> Self {
        Self(file << Self::FILE_SHIFT | line & ((1 << Self::LINE_BITS) - 1))
    }

    /// The origin of what a shuffle on this line reads from a lane that takes no part in it.
    pub fn of_absent_lane(self) -> Self {
        Self(self.0 | Self::ABSENT_LANE)
    }

    /// What a finding says of this line as the origin of an undefined value.
    pub fn origin_label(self) -> &'static str {
        if self.0 & Self::ABSENT_LANE == 0 {
            "it comes from here, and nothing has set it"
        } else {
            "it is shuffled here from a lane that is outside the mask, or is not running"
        }
    }

    /// The name of its file and the number of its line, if it has any.
    pub fn place(self, files: &[String]) -> Option<(String, usize)> {
        let file = files.get(self.file())?;
        (self.line() > 0).then(|| (file.clone(), self.line()))
    }

    pub fn file(self) -> usize {
        (self.0 >> Self::FILE_SHIFT) as usize
    }

    pub fn line(self) -> usize {
        (self.0 & ((1 << Self::LINE_BITS) - 1)) as usize
    }
}

/// How the bits of a scalar are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// An integer in two's complement.
    Signed,
    /// An integer without a sign, or plain bits.
    Unsigned,
    /// An IEEE 754 number.
    Float,
}

/// A scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// How its bits are read.
    pub class: Class,
    /// The number of its bits.
    pub width: u8,
}

impl Scalar {
    pub(crate) const PREDICATE: Self = Self::unsigned(1);
    pub(crate) const I32: Self = Self::signed(32);
    pub(crate) const U32: Self = Self::unsigned(32);
    pub(crate) const U64: Self = Self::unsigned(64);
    pub(crate) const F16: Self = Self::float(16);
    pub(crate) const F32: Self = Self::float(32);

    pub(crate) const fn signed(width: u8) -> Self {
        Self {
            class: Class::Signed,
            width,
        }
    }

    pub(crate) const fn unsigned(width: u8) -> Self {
        Self {
            class: Class::Unsigned,
            width,
        }
    }

    pub(crate) const fn float(width: u8) -> Self {
        Self {
            class: Class::Float,
            width,
        }
    }

    pub(crate) fn size(self) -> usize {
        usize::from(self.width).div_ceil(8)
    }

    pub(crate) fn is_float(self) -> bool {
        self.class == Class::Float
    }

    /// The low bits that belong to this type, extended as its class says.
    #[inline]
    pub(crate) fn extend(self, bits: u64) -> u64 {
        let spare = 64 - u32::from(self.width);
        match self.class {
            Class::Signed => ((bits << spare) as i64 >> spare) as u64,
            _ => bits << spare >> spare,
        }
    }

    /// The number that these bits stand for in an integer type.
    pub(crate) fn integer(self, bits: u64) -> i128 {
        match self.class {
            Class::Signed => (self.extend(bits) as i64).into(),
            _ => self.extend(bits).into(),
        }
    }

    /// The nearest value of an integer type.
    pub(crate) fn saturate(self, number: i128) -> i128 {
        let half = 1 << (self.width - 1);
        match self.class {
            Class::Signed => number.clamp(-half, half - 1),
            _ => number.clamp(0, 2 * half - 1),
        }
    }
}

/// Up to 64 bits, each of which may be undefined. Bits are followed one by one, because compilers
/// move a struct's padding in the same word as its fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value {
    pub bits: u64,
    /// The bits that come from something uninitialised.
    pub undefined: u64,
    /// Where those came into being.
    pub origin: Site,
}

impl Value {
    #[inline]
    pub fn of(bits: u64) -> Self {
        Self {
            bits,
            ..Self::default()
        }
    }

    pub fn undefined(origin: Site) -> Self {
        Self {
            bits: 0,
            undefined: !0,
            origin,
        }
    }

    #[inline]
    pub fn is_defined(self) -> bool {
        self.undefined == 0
    }

    /// The value as an operand of this type. The bits above an operand's width mean nothing.
    #[inline]
    pub fn read_as(self, ty: Scalar) -> Self {
        Self {
            bits: ty.extend(self.bits),
            undefined: ty.extend(self.undefined),
            ..self
        }
    }

    /// The same bits, which are all undefined if any bit of `input` is.
    #[inline]
    pub fn depending_on(self, input: Self) -> Self {
        if input.is_defined() {
            self
        } else {
            Self {
                undefined: !0,
                origin: input.origin,
                ..self
            }
        }
    }

    /// The origin for a result that is computed from both values.
    #[inline]
    pub fn origin_with(self, other: Self) -> Site {
        if self.is_defined() {
            other.origin
        } else {
            self.origin
        }
    }

    /// Moves the bits, and their definedness with them.
    #[inline]
    pub fn rearranged(self, rearrange: impl Fn(u64) -> u64) -> Self {
        Self {
            bits: rearrange(self.bits),
            undefined: rearrange(self.undefined),
            ..self
        }
    }

    /// As [`Self::rearranged`], for a result that takes its bits from two values.
    pub fn merged(self, other: Self, merge: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            bits: merge(self.bits, other.bits),
            undefined: merge(self.undefined, other.undefined),
            origin: self.origin_with(other),
        }
    }
}
