//! The scalar types, how a value of each is stored, and one exact form for all their values.

use super::half::{Bf16, Half};
use serde::{Deserialize, Serialize};

/// A scalar type of a device, named as Rust would name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
    /// Only CUDA has this.
    Bf16,
}

impl Scalar {
    /// The types that OpenCL C has, which leaves out `Bf16`.
    pub const ALL: [Self; 11] = {
        use Scalar::*;
        [I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64]
    };

    pub fn opencl_name(self) -> &'static str {
        match self {
            Self::I8 => "char",
            Self::U8 => "uchar",
            Self::I16 => "short",
            Self::U16 => "ushort",
            Self::I32 => "int",
            Self::U32 => "uint",
            Self::I64 => "long",
            Self::U64 => "ulong",
            Self::F16 => "half",
            Self::F32 => "float",
            Self::F64 => "double",
            Self::Bf16 => "bfloat16",
        }
    }

    pub fn cuda_name(self) -> &'static str {
        match self {
            Self::I8 => "signed char",
            Self::U8 => "unsigned char",
            Self::U16 => "unsigned short",
            Self::U32 => "unsigned int",
            Self::I64 => "long long",
            Self::U64 => "unsigned long long",
            Self::F16 => "__half",
            Self::Bf16 => "__nv_bfloat16",
            _ => self.opencl_name(),
        }
    }

    pub fn rust_name(self) -> &'static str {
        match self {
            Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::F16 => "Half",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Bf16 => "Bf16",
        }
    }

    /// The size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        !matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The least and greatest value of an integer type.
    pub fn integer_range(self) -> (i128, i128) {
        let values = 1i128 << (8 * self.size());
        if self.is_signed() {
            (-values / 2, values / 2 - 1)
        } else {
            (0, values - 1)
        }
    }

    /// The number of stored mantissa bits and the greatest exponent of a float type.
    pub fn float_format(self) -> (i32, i32) {
        match self {
            Self::F16 => (10, 15),
            Self::Bf16 => (7, 127),
            Self::F32 => (23, 127),
            _ => (52, 1023),
        }
    }

    /// Whether `value` is not zero, yet smaller than any normal number of this float type.
    pub fn is_subnormal(self, value: f64) -> bool {
        value != 0.0 && value.abs() < self.least_normal()
    }

    /// The least positive normal number of this float type.
    pub fn least_normal(self) -> f64 {
        let (_, max_exponent) = self.float_format();
        2f64.powi(2 - max_exponent) / 2.0
    }

    /// Reads the encoding at the start of `bytes`.
    pub fn load_bits(self, bytes: &[u8]) -> u64 {
        match self.size() {
            1 => bytes[0] as u64,
            2 => u16::from_ne_bytes([bytes[0], bytes[1]]) as u64,
            4 => u32::from_ne_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]) as u64,
            _ => u64::from_ne_bytes([
                bytes[0], bytes[1], bytes[2], bytes[3], bytes[4], bytes[5], bytes[6], bytes[7],
            ]),
        }
    }

    /// Writes an encoding at the start of `bytes`.
    pub fn store_bits(self, bits: u64, bytes: &mut [u8]) {
        match self.size() {
            1 => bytes[0] = bits as u8,
            2 => bytes[..2].copy_from_slice(&(bits as u16).to_ne_bytes()),
            4 => bytes[..4].copy_from_slice(&(bits as u32).to_ne_bytes()),
            _ => bytes[..8].copy_from_slice(&bits.to_ne_bytes()),
        }
    }

    /// The value that an encoding stands for.
    pub fn decode(self, bits: u64) -> Number {
        match self {
            Self::I8 => Number::Int(bits as i8 as i128),
            Self::I16 => Number::Int(bits as i16 as i128),
            Self::I32 => Number::Int(bits as i32 as i128),
            Self::I64 => Number::Int(bits as i64 as i128),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Number::Int(bits as i128),
            Self::F16 => Number::Float(Half::from_bits(bits as u16).to_f64()),
            Self::Bf16 => Number::Float(Bf16::from_bits(bits as u16).to_f64()),
            Self::F32 => Number::Float(f32::from_bits(bits as u32) as f64),
            Self::F64 => Number::Float(f64::from_bits(bits)),
        }
    }

    /// The encoding of a value. Floats round to nearest, and integers wrap.
    pub fn encode(self, number: Number) -> u64 {
        match self {
            Self::F16 => Half::from_f64(number.to_f64()).to_bits() as u64,
            Self::Bf16 => Bf16::from_f64(number.to_f64()).to_bits() as u64,
            Self::F32 => (number.to_f64() as f32).to_bits() as u64,
            Self::F64 => number.to_f64().to_bits(),
            _ => number.to_i128() as u64 & (u64::MAX >> (64 - 8 * self.size())),
        }
    }

    /// The value that this type stores for `value`.
    pub fn round(self, value: f64) -> f64 {
        self.decode(self.encode(Number::Float(value))).to_f64()
    }

    /// The shortest text that reads back as this value.
    pub fn show(self, bits: u64) -> String {
        match self.decode(bits) {
            Number::Int(value) => value.to_string(),
            Number::Float(value) if self == Self::F64 => format!("{value:?}"),
            Number::Float(value) => format!("{:?}", value as f32),
        }
    }
}

/// A number of any type. It holds every 64-bit integer and every float without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The value without its fraction.
    pub fn to_i128(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }
}

/// A Rust number of any type, as ranges and tolerances accept. It cannot be implemented elsewhere.
///
/// ```
/// use kernel_test::{Element, Numeric, Rng};
///
/// fn pair<T: Element + Numeric>(rng: &mut Rng, low: T, high: T) -> [T; 2] {
///     [rng.range(low..high), rng.range(low..high)]
/// }
///
/// assert_eq!(pair(&mut Rng::new(1), 4u8, 5), [4, 4]);
/// ```
#[diagnostic::on_unimplemented(message = "expected a number, found `{Self}`")]
pub trait Numeric: Copy {
    #[doc(hidden)]
    fn to_number(self) -> Number;
    #[doc(hidden)]
    fn from_number(number: Number) -> Self;
}

macro_rules! numeric {
    ($variant:ident $convert:ident: $($ty:ty)*) => {$(
        impl Numeric for $ty {
            fn to_number(self) -> Number {
                Number::$variant(self as _)
            }
            fn from_number(number: Number) -> Self {
                number.$convert() as Self
            }
        }
    )*};
}
numeric!(Int to_i128: i8 u8 i16 u16 i32 u32 i64 u64 isize usize i128);
numeric!(Float to_f64: f32 f64);

macro_rules! narrow_numeric {
    ($($ty:ty)*) => {$(
        impl Numeric for $ty {
            fn to_number(self) -> Number {
                Number::Float(self.to_f64())
            }
            fn from_number(number: Number) -> Self {
                Self::from_f64(number.to_f64())
            }
        }
    )*};
}
narrow_numeric!(Half Bf16);
