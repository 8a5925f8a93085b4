//! The code that one parameter adds to the function that evaluates a case.

use proc_macro2::TokenStream;

/// The pieces of code for one parameter, in the order in which they run.
#[derive(Default)]
pub struct ParamCode {
    /// Statements that give it its value, and bring it into scope for later attributes.
    pub evaluate: TokenStream,
    /// Statements that run after the keys are evaluated, and so may move what the keys name.
    pub after_plan: TokenStream,
    /// Statements that run each time the runner asks for the body's results.
    pub prepare: TokenStream,
    /// The expression that is passed to the user's function.
    pub argument: TokenStream,
}

impl ParamCode {
    /// The code for a parameter that needs no statements.
    pub fn argument(argument: TokenStream) -> Self {
        Self {
            argument,
            ..Self::default()
        }
    }
}
