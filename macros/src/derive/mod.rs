//! `#[derive(Element)]` and `#[derive(Results)]`.

mod element;
mod impls;
mod input;
mod results;

pub use element::element;
pub use results::results;
