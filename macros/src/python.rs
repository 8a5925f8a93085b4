//! `python(file, function)`, which both `#[init]` and `against` accept.

use syn::Expr;

/// A function in a Python file.
pub struct PythonFunction {
    pub file: Expr,
    pub name: Expr,
}

impl PythonFunction {
    /// The function that `value` names, if it has the form `python(file, function)`.
    pub fn named_by(value: &Expr) -> Option<Box<Self>> {
        let Expr::Call(call) = value else {
            return None;
        };
        let is_python = matches!(&*call.func, Expr::Path(word) if word.path.is_ident("python"));
        if !is_python || call.args.len() != 2 {
            return None;
        }
        Some(Box::new(Self {
            file: call.args[0].clone(),
            name: call.args[1].clone(),
        }))
    }
}
