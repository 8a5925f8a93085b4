//! Calling an OpenCL C function on a table of operands, through a generated kernel.

use crate::data::{Array, Flushing, Layout, Scalar};
use crate::declare::Accuracy;
use crate::diagnose::{Placement, Poison};
use crate::execute::test::TestContext;
use crate::failure::{Error, Failure, Result};
use crate::generate::{Constant, Samples, operand_samples};
use crate::geometry::Geometry;
use crate::progress::Stage;
use crate::session::{Argument, BuiltKernel, Memory, MemorySpec, Permission, Session};
use crate::source::{BuildVariant, ProgramSpec, Source, assumes_finite};
use std::rc::Rc;
use std::slice;

const WRAPPER: &str = "kt_measure";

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
    /// The expression that calls the function on the operands of one work-item.
    pub fn call(&self) -> String {
        let mut values = Vec::new();
        for nth in 0..self.accuracy.operands.len() {
            values.push(format!("kt_in{nth}[get_global_id(0)]"));
        }
        format!("{}({})", self.accuracy.function, values.join(", "))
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
    /// A kernel that stores the function's result as a `returns`.
    pub fn storing(subject: Subject<'a>, returns: &'static Layout) -> Result<Self> {
        let call = subject.call();
        // The name that OpenCL C has for a struct is not known.
        let out = match returns.builtin {
            Some(_) => "kt_out".to_owned(),
            None => format!("((__global __typeof__({call}) *)kt_out)"),
        };
        Self::new(
            subject,
            returns,
            &format!("    {out}[get_global_id(0)] = {call};\n"),
        )
    }

    pub fn new(subject: Subject<'a>, returns: &'static Layout, body: &str) -> Result<Self> {
        let Subject {
            session, accuracy, ..
        } = subject;
        let mut text = String::new();
        if returns.holds(Scalar::F16)
            || accuracy
                .operands
                .iter()
                .any(|(_, layout, _)| layout.holds(Scalar::F16))
        {
            if !session.device().info.has_extension("cl_khr_fp16") {
                return Err(Error::unsupported("needs cl_khr_fp16"));
            }
            text += "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
        }
        let mut params = String::new();
        for (nth, (_, layout, _)) in accuracy.operands.iter().enumerate() {
            params += &format!("__global const {} *kt_in{nth}, ", layout.opencl_name());
        }
        let out = match returns.builtin {
            Some(_) => returns.opencl_name(),
            None => "void".to_owned(),
        };
        text += &format!("__kernel void {WRAPPER}({params}__global {out} *kt_out) {{\n{body}}}\n");

        let mut program_spec = subject.program_spec.clone();
        program_spec.sources.push(Source::generated(text));
        let program = session.build(&program_spec, slice::from_ref(session.device()))?;
        Ok(Self {
            subject,
            kernel: session.kernel(&program, WRAPPER)?,
            returns,
            flushing: program.flushing,
        })
    }

    pub fn samples(&self) -> Result<Samples> {
        let Subject {
            test,
            program_spec,
            accuracy,
            stream,
            ..
        } = self.subject;
        let constants = Constant::distinct(self.kernel.constants());
        let finite_only = assumes_finite(&program_spec.options);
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
        let queue = session.device();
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
            Memory::new(queue, contents, spec)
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
            queue,
            &self.kernel,
            &geometry,
            &arguments,
            BuildVariant::AsWritten,
        )?;
        session.progress.enter(Stage::Rust);
        result.read()
    }
}
