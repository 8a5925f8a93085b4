//! The common built-ins, each against the bound that the OpenCL specification gives it.

use kernel_test::prelude::*;

#[kernel_test(function = "exp")]
fn exp(x: f32) -> f64 {
    f64::from(x).exp()
}

macro_rules! builtins {
    ($($name:ident($($operand:ident),+) = $reference:expr;)*) => {$(
        #[kernel_test(function = stringify!($name))]
        fn $name($($operand: f32),+) -> f64 {
            $(let $operand = f64::from($operand);)+
            $reference
        }
    )*};
}

builtins! {
    exp2(x) = x.exp2();
    expm1(x) = x.exp_m1();
    log(x) = x.ln();
    log2(x) = x.log2();
    log10(x) = x.log10();
    log1p(x) = x.ln_1p();
    sqrt(x) = x.sqrt();
    rsqrt(x) = 1.0 / x.sqrt();
    cbrt(x) = x.cbrt();
    sin(x) = x.sin();
    cos(x) = x.cos();
    tan(x) = x.tan();
    asin(x) = x.asin();
    acos(x) = x.acos();
    atan(x) = x.atan();
    sinh(x) = x.sinh();
    cosh(x) = x.cosh();
    tanh(x) = x.tanh();
    floor(x) = x.floor();
    atan2(y, x) = y.atan2(x);
    hypot(x, y) = x.hypot(y);
    pow(x, y) = x.powf(y);
}

kernel_test::main!();
