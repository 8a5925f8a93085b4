//! Calling one function with the parameters that it declares.

use super::interpreter::{Parameters, Python, PythonReply};
use crate::data::Array;
use crate::failure::{Failure, Kind};
use crate::formats::{Foreign, npy};
use crate::package::{package_root, unreadable};
use serde_json::{Value, json};
use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

/// The function that `python(file, function)` names, in `against` or in `#[init]`.
pub struct Function {
    pub file: PathBuf,
    pub name: String,
}

/// A parameter of the test, as Python is to see it.
pub enum PythonArgument<'a> {
    Buffer(Cow<'a, Array>),
    /// One element.
    Value(Cow<'a, Array>),
    /// Any other value, as `Debug` prints it.
    Text(&'a str),
    /// One of NumPy's generators, with this seed.
    Generator(u64),
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` in {}", self.name, self.file.display())
    }
}

impl Function {
    /// Returns an array for each of `results`. `argument` gives the value of one of `offered`, and
    /// is asked only for those that the function takes.
    pub fn call<'a>(
        &self,
        python: &mut Python,
        offered: &[&str],
        argument: &dyn Fn(&str) -> PythonArgument<'a>,
        results: &[&str],
    ) -> Result<Vec<Foreign>, Failure> {
        let declared = self.parameters(python)?;
        if let Some(missing) = declared
            .required
            .iter()
            .find(|name| !offered.contains(&name.as_str()))
        {
            return Err(Failure::setup(format!(
                "{self} takes `{missing}`, which is not a parameter of the test"
            ))
            .suggest(missing, offered.iter().copied())
            .hint(format!("it can take {}", offered.join(", "))));
        }
        let (mut arrays, mut texts, mut files) = (Vec::new(), Vec::new(), Vec::new());
        let mut seeds = Vec::new();
        for &name in offered {
            let is_declared = declared
                .required
                .iter()
                .chain(&declared.optional)
                .any(|declared| declared == name);
            if !is_declared && !declared.takes_any {
                continue;
            }
            let argument = argument(name);
            match &argument {
                PythonArgument::Generator(seed) => seeds.push((name, *seed)),
                PythonArgument::Text(text) => texts.push((name, *text)),
                PythonArgument::Buffer(array) | PythonArgument::Value(array) => {
                    arrays.push((name, matches!(argument, PythonArgument::Buffer(_))));
                    files.push(npy::encode(array));
                }
            }
        }
        let call = json!({"arrays": arrays, "texts": texts, "seeds": seeds, "results": results});
        let mut returned = Vec::new();
        let (_, files) = self.ask(python, call, &files)?;
        for (file, name) in files.into_iter().zip(results) {
            let array = npy::read(&mut &file[..], file.len() as u64);
            returned.push(array.map_err(|problem| {
                Failure::setup(format!(
                    "cannot use what {self} returned for `{name}`: {problem}"
                ))
            })?);
        }
        Ok(returned)
    }

    /// The parameters that the function declares. The first request for them loads its file.
    fn parameters(&self, python: &mut Python) -> Result<Rc<Parameters>, Failure> {
        let key = (self.file.clone(), self.name.clone());
        if let Some(declared) = python.declared.get(&key) {
            return Ok(declared.clone());
        }
        if let Err(error) = std::fs::read(package_root().join(&self.file)) {
            return Err(unreadable(&self.file, &error));
        }
        let (PythonReply::Declares(declared), _) = self.ask(python, Value::Null, &[])? else {
            unreachable!("a request without a call asks for the parameters");
        };
        let declared = Rc::new(declared);
        python.declared.insert(key, declared.clone());
        Ok(declared)
    }

    /// Sends `call` to the function, or asks for its parameters if `call` is null. An exception or
    /// a refusal becomes a failure.
    fn ask(
        &self,
        python: &mut Python,
        call: Value,
        files: &[Vec<u8>],
    ) -> Result<(PythonReply, Vec<Vec<u8>>), Failure> {
        let is_loading = call.is_null();
        let request =
            json!({"file": self.file.to_string_lossy(), "function": self.name, "call": call});
        match python.ask(&self.to_string(), request, files)? {
            (PythonReply::Raised { summary, traceback }, _) if is_loading => {
                Err(Failure::setup(format!("cannot load {self}: {summary}")).detail(traceback))
            }
            (PythonReply::Raised { summary, traceback }, _) => {
                Err(Failure::new(Kind::Panic, format!("{self} raised {summary}")).detail(traceback))
            }
            (
                PythonReply::Refused {
                    problem,
                    unknown,
                    known,
                },
                _,
            ) => Err(Failure::setup(format!("{self} {problem}"))
                .suggest(&unknown, known.iter().map(String::as_str))),
            answer => Ok(answer),
        }
    }
}
