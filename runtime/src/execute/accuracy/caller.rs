//! Calling a function on a table of operands through a generated kernel, and finding what it
//! returns.

use crate::data::vector::builtin_layouts;
use crate::data::{Array, Flushing, Layout};
use crate::declare::Accuracy;
use crate::device::LanguageKind;
use crate::diagnose::{Conditions, Placement, Poison};
use crate::execute::test::TestContext;
use crate::failure::{Failure, Kind, Result};
use crate::generate::{Constant, Samples, operand_samples};
use crate::geometry::Geometry;
use crate::language::{FunctionCall, WRAPPER_KERNEL};
use crate::progress::Stage;
use crate::session::{Argument, BuiltKernel, Memory, MemorySpec, Permission, Session};
use crate::signature::Type;
use crate::source::{ProgramSpec, Source, assumes_finite};
use std::rc::Rc;
use std::slice;

/// The function under test, and what it is built from.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub test: &'a TestContext<'a>,
    pub session: &'a Session,
    pub program_spec: &'a ProgramSpec,
    pub accuracy: &'a Accuracy<'a>,
    /// The source of its operands' values.
    pub stream: u64,
}

impl Subject<'_> {
    /// Whether the function may assume that there is no NaN or infinity.
    pub fn assumes_finite(&self) -> bool {
        self.test.function.language == LanguageKind::Wgsl
            || assumes_finite(&self.program_spec.options)
    }

    pub fn call(&self) -> FunctionCall<'_> {
        FunctionCall {
            function: &self.accuracy.function,
            operands: self
                .accuracy
                .operands
                .iter()
                .map(|&(_, layout, _)| layout)
                .collect(),
        }
    }
}

/// A kernel that has a buffer for each operand, and `kt_out` for what it makes of them.
pub struct Caller<'a> {
    subject: Subject<'a>,
    kernel: Rc<BuiltKernel>,
    /// The element type of `kt_out`.
    returns: &'static Layout,
    pub flushing: Flushing,
}

impl<'a> Caller<'a> {
    /// Builds the kernel, which stores the function's result as a `returns`.
    pub fn new(subject: Subject<'a>, returns: &'static Layout) -> Result<Self> {
        let session = subject.session;
        let wrapper =
            session
                .language()
                .wrapper(&subject.call(), returns, &session.device().info)?;
        let mut program_spec = subject.program_spec.clone();
        program_spec.sources.push(Source::generated(wrapper));
        let program = session.build(&program_spec, slice::from_ref(session.device()))?;
        Ok(Self {
            subject,
            kernel: session.kernel(&program, WRAPPER_KERNEL)?,
            returns,
            flushing: program.flushing,
        })
    }

    /// The operands to try, among which are the constants in the function's source.
    pub fn samples(&self) -> Result<Samples> {
        let Subject {
            test,
            accuracy,
            stream,
            ..
        } = self.subject;
        let constants = Constant::distinct(self.kernel.constants());
        let finite_only = self.subject.assumes_finite();
        operand_samples(
            &accuracy.operands,
            test.effort,
            finite_only,
            &constants,
            stream,
        )
        .map_err(|problem| {
            let name = &accuracy.function;
            Failure::setup(format!("`#[random]` on an operand of `{name}`: {problem}")).into()
        })
    }

    /// Runs one work-item for each row of the columns, of which there is one for each operand.
    pub fn launch(&self, columns: &[Rc<Array>]) -> Result<Array> {
        let Subject {
            session, accuracy, ..
        } = self.subject;
        let device = session.device();
        let shape = columns[0].shape;
        let allocate = |name, contents: &Rc<Array>, permission| {
            let spec = MemorySpec {
                name,
                permission,
                image: None,
                placement: Placement::Aligned,
                strided: None,
                is_sliceable: false,
            };
            Memory::new(device, contents, spec)
        };
        let mut arguments = Vec::new();
        for (column, (name, ..)) in columns.iter().zip(&accuracy.operands) {
            arguments.push(Argument::Memory(
                allocate(name, column, Permission::ReadOnly)?,
                None,
            ));
        }
        let poison = Rc::new(Poison::First.array(self.returns, shape));
        let result = allocate("result", &poison, Permission::Writable)?;
        arguments.push(Argument::Memory(result.clone(), None));
        let geometry = Geometry {
            global: Some(vec![shape.count() as i128]),
            ..Geometry::default()
        };
        session.launch(
            device,
            &self.kernel,
            &geometry,
            &arguments,
            Conditions::first(Placement::Aligned),
        )?;
        session.progress.enter(Stage::Rust);
        result.read()
    }
}

pub fn is_scalar_float(layout: &Layout) -> bool {
    matches!(layout.builtin, Some((scalar, 1)) if scalar.is_float())
}

/// The type in which the function's results are stored and judged.
pub fn return_type(subject: Subject) -> Result<&'static Layout> {
    let accuracy = subject.accuracy;
    let mut operands = accuracy.operands.iter().map(|&(_, layout, _)| layout);
    let first_float = operands.find(|layout| is_scalar_float(layout));
    let returns = match (accuracy.returns, first_float) {
        (Some(stated), _) => stated,
        (None, Some(float)) if is_about_accuracy(subject) => float,
        (None, _) => match ask_compiler(subject)? {
            asked if is_scalar_float(asked) => first_float.unwrap_or(asked),
            asked => asked,
        },
    };
    let computes = accuracy.computes;
    if returns.leaves.len() != computes.leaves.len() {
        return Err(return_type_mismatch(accuracy, &format!("`{}`", returns.opencl_name())).into());
    }
    // A `Complex` says more than the vector that it is stored as.
    Ok(if returns.builtin == computes.builtin {
        computes
    } else {
        returns
    })
}

/// Whether the test shows that a float is meant, which saves the build that would tell.
fn is_about_accuracy(
    Subject {
        accuracy, session, ..
    }: Subject,
) -> bool {
    let is_bounded_in_ulps = accuracy.tolerance.ulp.is_some()
        || accuracy.spec.is_some()
        || session
            .language()
            .builtins()
            .contains(&accuracy.function.as_str());
    is_bounded_in_ulps && is_scalar_float(accuracy.computes)
}

fn ask_compiler(subject: Subject) -> Result<&'static Layout> {
    let computes = subject.accuracy.computes;
    match subject
        .session
        .returned_type(subject.program_spec, &subject.call())?
    {
        Type::Builtin(scalar, width) => Ok(builtin_layouts()
            .into_iter()
            .find(|layout| layout.builtin == Some((scalar, width)))
            .expect("every built-in type has a layout")),
        // WGSL's structs are packed by their own layout, which the launch checks.
        Type::Struct(size)
            if computes.builtin.is_none()
                && (computes.size == size
                    || subject.test.function.language == LanguageKind::Wgsl) =>
        {
            Ok(computes)
        }
        Type::Struct(size) => {
            Err(return_type_mismatch(subject.accuracy, &format!("a struct of {size} bytes")).into())
        }
        _ => Err(return_type_mismatch(subject.accuracy, "an unknown type").into()),
    }
}

fn return_type_mismatch(accuracy: &Accuracy, returned: &str) -> Failure {
    let Accuracy {
        function, computes, ..
    } = accuracy;
    let headline = format!(
        "`{function}` returns {returned}, and the test returns `{}` of {} bytes",
        computes.rust_name, computes.size
    );
    Failure::new(Kind::Signature, headline)
}
