//! What every part of the expansion shares.

use crate::ast::Test;
use crate::runtime;
use proc_macro2::{Ident, Span, TokenStream};

/// A valid test, ready to be emitted. Each other file of this folder adds the methods for its part.
pub struct Expander<'a> {
    pub test: &'a Test,
    /// The path of the hidden module that the runtime keeps for generated code.
    pub private: TokenStream,
    /// The path of the runtime crate.
    pub public: TokenStream,
}

impl<'a> Expander<'a> {
    pub fn new(test: &'a Test) -> Self {
        Self {
            test,
            private: runtime::private(),
            public: runtime::public(),
        }
    }
}

/// A variable of the generated code. Its mixed-site span keeps it apart from the user's variables,
/// and equal names give the same variable in every file here.
pub fn own(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

/// A variable of the generated code that belongs to the parameter at `position`.
pub fn own_at(name: &str, position: usize) -> Ident {
    own(&format!("{name}{position}"))
}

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
