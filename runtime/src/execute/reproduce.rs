//! The program of an export, as the device was given it.

use super::test::TestContext;
use crate::export::{Code, ExportRequest, Reproducer};
use crate::failure::{Hint, Kind, Result};
use crate::source::KeepPlaces;
use crate::source::{
    CoarseMath, Edition, NarrowProducts, Pass, Recipe, ReversedIds, assemble, define_line,
};

/// A reproducer that builds the program, and has yet to be given its buffers and launches.
pub fn reproducer(
    test: &TestContext,
    recipe: &Recipe,
    request: &ExportRequest,
) -> Result<Reproducer> {
    let mut limitations = Vec::from_iter(request.limitation());
    let mut options = recipe.options.join(" ");
    let code = match recipe.compiled()? {
        Some((module, true)) => Code::Spirv(module),
        Some((binary, false)) => Code::Binary(binary),
        None => {
            let assembly = assemble(
                &Recipe {
                    defines: Vec::new(),
                    ..recipe.clone()
                },
                &[&KeepPlaces],
            )?;
            if !assembly.self_contained {
                limitations.push(
                    "the driver reads some of the program's headers itself, so this folder cannot \
                     be moved without them",
                );
            }
            let has_collectives = test.device().is_some_and(|device| device.has_collectives());
            let reversed = ReversedIds::new(&assembly, has_collectives);
            let mut passes: Vec<&dyn Pass> = Vec::new();
            if test.settings.sanitize {
                passes.push(&CoarseMath);
            }
            if test.settings.sanitize
                || matches!(request.edition(), Edition::Narrowed | Edition::Reversed)
            {
                passes.push(&NarrowProducts);
            }
            if request.edition() == Edition::Reversed {
                passes.push(&reversed);
            }
            let mut prelude = String::new();
            for pass in passes {
                prelude += &pass.prelude(&assembly.text);
            }
            for (name, value) in &recipe.defines {
                prelude += &define_line(name, value)?;
            }
            prelude += "#line 1 \"kernel.cl\"\n";
            options = assembly.options;
            if request.edition() == Edition::Unoptimised {
                options += " -cl-opt-disable";
            }
            // A program of one file is exported as its author knows it.
            let kernel = if assembly.files.len() == 1 {
                assembly.original
            } else {
                assembly.text
            };
            Code::Text { prelude, kernel }
        }
    };
    Ok(Reproducer {
        test: test.job.name.clone(),
        failure: format!(
            "error[{}]: {}",
            request.failure.kind, request.failure.headline
        ),
        device: test
            .device()
            .map(|device| device.name.clone())
            .unwrap_or_default(),
        varies: request.failure.hints.contains(&Hint::LikelyRace)
            || request.failure.kind == Kind::Uninitialised,
        limitations,
        code,
        options,
        memories: Vec::new(),
        launches: Vec::new(),
    })
}
