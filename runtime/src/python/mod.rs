//! Python functions that give a test its reference or its inputs. Each worker has one interpreter,
//! which runs `server.py` and gives each test a process of its own.

mod function;
mod interpreter;

pub use function::{Function, PythonArgument};
pub use interpreter::Python;
