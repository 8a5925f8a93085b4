//! The code that one parameter adds to the function that evaluates a case.

use proc_macro2::TokenStream;

/// What one parameter adds to the generated function.
#[derive(Default)]
pub struct ParamCode {
    /// Gives it its value, and brings it into scope for later attributes.
    pub evaluate: TokenStream,
    /// Runs once the keys are evaluated.
    pub after_plan: TokenStream,
    /// Runs at the start of each call of the body.
    pub prepare: TokenStream,
    pub argument: TokenStream,
}
