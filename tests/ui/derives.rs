use kernel_test::prelude::*;

#[derive(Results)]
struct NothingMarked {
    a: f32,
}

#[derive(Clone, Copy, Element)]
struct NoRepr {
    a: f32,
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct HoldsBool {
    a: bool,
}

#[derive(Results)]
enum NotAStruct {}

#[derive(Results)]
struct UnknownBound {
    #[result(ulps = 1)]
    a: f32,
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct WholeBoundOnAField {
    #[result(nmse = 1e-6)]
    x: f32,
}

fn main() {}
