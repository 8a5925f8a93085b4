//! The scalars of a struct, as debugging information gives them in either language.

/// A type of more scalars than this is described by its size alone.
pub const MOST_FIELDS: usize = 4096;

/// One scalar in a type.
#[derive(Debug)]
pub struct Field {
    /// The way to it, such as `.position.x` or `.weights[2]`.
    pub path: String,
    /// Its first byte.
    pub offset: usize,
    /// The number of its bytes.
    pub size: usize,
    /// How they are read.
    pub kind: FieldKind,
}

/// How the bytes of a scalar are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldKind {
    /// An integer with a sign.
    Signed,
    /// An integer without a sign, a `bool` or a pointer.
    Unsigned,
    /// An enumeration, whose sign the compiler chooses.
    Enumeration,
    /// An IEEE 754 number, `__half` among them.
    Float,
    /// `__nv_bfloat16`.
    BrainFloat,
}
