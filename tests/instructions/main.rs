//! Holds the simulator to a GPU, on every pair of awkward operands for each form in `forms.txt`.
//!
//! `answers.txt` has a line for each form with what an NVIDIA H200 gave: a hash of the results, or the first results of an
//! approximate instruction. With `RECORD=FOLDER`, a run writes a new one there, and beside it every result, so that `diff`
//! shows where two devices part.

mod operands;

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use kernel_test::prelude::*;
use operands::{Type, VALUES};

const THREADS: usize = VALUES * VALUES;

struct Form {
    operands: Type,
    result: Type,
    ptx: String,
    /// The relative and the absolute error that is allowed, if any is.
    error: Option<[f64; 2]>,
}

/// Each way to choose among the alternatives in some text.
fn alternatives(text: &str) -> Vec<String> {
    let Some((before, (choices, after))) = text
        .split_once('<')
        .and_then(|(before, rest)| Some((before, rest.split_once('>')?)))
    else {
        return vec![text.to_owned()];
    };
    choices
        .split('|')
        .flat_map(|choice| alternatives(&format!("{before}{choice}{after}")))
        .collect()
}

fn forms() -> Vec<Form> {
    let parse = |line: String| {
        let [operands, result, rest] = Vec::from_iter(line.splitn(3, ' ')).try_into().unwrap();
        let (ptx, error) = rest
            .split_once(" ~ ")
            .map_or((rest, None), |(ptx, error)| (ptx, error.split_once(' ')));
        let error = error
            .map(|powers| <[&str; 2]>::from(powers).map(|power| 2f64.powi(power.parse().unwrap())));
        Form {
            operands: Type::named(operands),
            result: Type::named(result),
            ptx: ptx.to_owned(),
            error,
        }
    };
    let lines = include_str!("forms.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.flat_map(alternatives).map(parse).collect()
}

/// The positions of a thread's three operands among the values. The first warp already has varied pairs.
fn positions(thread: usize) -> [usize; 3] {
    let (lane, warp) = (thread % VALUES, thread / VALUES);
    [
        lane,
        (7 * lane + warp) % VALUES,
        (5 * lane + 13 * warp + 8) % VALUES,
    ]
}

fn kernel_text(forms: &[Form]) -> String {
    let mut text = format!(
        "extern \"C\" __global__ void run(const unsigned long long *values, const int *positions, unsigned long long *results) {{
            __shared__ uint4 shared[{VALUES}];
            unsigned thread = blockIdx.x * {VALUES} + threadIdx.x, near = __cvta_generic_to_shared(shared + threadIdx.x);
            const auto *a = values + positions[3 * thread], *b = values + positions[3 * thread + 1], *c = values + positions[3 * thread + 2];\n"
    );
    for (
        nth,
        Form {
            operands,
            result,
            ptx,
            ..
        },
    ) in forms.iter().enumerate()
    {
        let (wide, result_bits, values, results) = (
            operands.bits(),
            result.bits(),
            8 * VALUES * nth,
            8 * THREADS * nth,
        );
        let loads = [("A", "a", 0), ("B", "b", 1), ("C", "c", 2)].map(|(whole, low, from)| {
            format!("ld.b{wide} {whole}, [%{from}+{values}]; ld.b32 {low}, [%{from}+{values}];")
        });
        let block = format!(
            ".reg .b{wide} A, B, C; .reg .b{result_bits} D; .reg .b32 a, b, c, t, u, v, w, near; .reg .b64 own; .reg .pred p, q; \
             {} and.b32 t, c, 1; setp.ne.b32 p, t, 0; add.u64 own, %3, {results}; mov.b32 near, %4; mov.b{result_bits} D, 0; \
             {}; st.b64 [own], 0; st.b{result_bits} [own], D;",
            loads.concat(),
            ptx.replace('%', "%%")
        );
        text += &format!(
            "asm volatile(\"{{ {block} }}\" :: \"l\"(a), \"l\"(b), \"l\"(c), \"l\"(results + thread), \"r\"(near) : \"memory\");\n"
        );
    }
    text + "}\n"
}

impl Form {
    fn answer(&self, results: &[u64]) -> String {
        if self.error.is_some() {
            return Vec::from_iter(results[..VALUES].iter().map(|bits| format!("{bits:x}")))
                .join(",");
        }
        // This is FNV-1a, since the standard library's hash may change between releases.
        let bytes = results.iter().flat_map(|bits| bits.to_le_bytes());
        format!(
            "{:08x}",
            bytes.fold(0x811c_9dc5u32, |hash, byte| (hash ^ u32::from(byte))
                .wrapping_mul(0x0100_0193))
        )
    }

    fn agrees(&self, answer: &str, recorded: &str) -> bool {
        let Some([relative, absolute]) = self.error else {
            return answer == recorded;
        };
        let number = |digits: &str| self.result.decode(u64::from_str_radix(digits, 16).unwrap());
        let is_near = |(got, wanted): (&str, &str)| {
            got == wanted
                || (number(got) - number(wanted)).abs()
                    <= absolute.max(relative * number(wanted).abs().min(number(got).abs()))
        };
        answer.split(',').zip(recorded.split(',')).all(is_near)
    }
}

#[kernel_test(language = cuda, timeout = 300)]
fn answers_are_a_gpus(device: &Device) -> Result {
    let forms = forms();
    let values: Vec<u64> = forms
        .iter()
        .flat_map(|form| form.operands.values())
        .collect();
    let places: Vec<i32> = (0..THREADS)
        .flat_map(positions)
        .map(|position| position as i32)
        .collect();
    let results = device.output::<u64>(forms.len() * THREADS)?;
    let kernel = device
        .program(Source::text(kernel_text(&forms)))
        .options("-arch=sm_89")
        .build()?
        .kernel("run")?;
    kernel.grid(VALUES).block(VALUES).run((
        &device.input(&values)?,
        &device.input(&places)?,
        &results,
    ))?;
    let mut results = results.read()?.to_vec();
    let mut answers = Vec::new();
    for (form, results) in forms.iter().zip(results.chunks_mut(THREADS)) {
        results
            .iter_mut()
            .for_each(|bits| *bits = form.result.canonical(*bits));
        answers.push(form.answer(results));
    }
    if let Some(folder) = env::var_os("RECORD") {
        record(Path::new(&folder), &forms, &answers, &results)?;
    }
    let recorded: Vec<&str> = include_str!("answers.txt").lines().collect();
    assert_eq!(
        recorded.len(),
        forms.len(),
        "the forms have changed, so a GPU must record them"
    );
    let differing =
        (0..forms.len()).filter(|&nth| !forms[nth].agrees(&answers[nth], recorded[nth]));
    let differing: Vec<&str> = differing.map(|nth| forms[nth].ptx.as_str()).collect();
    assert!(
        differing.is_empty(),
        "these differ from the GPU: {differing:#?}"
    );
    Ok(())
}

fn record(folder: &Path, forms: &[Form], answers: &[String], results: &[u64]) -> Result {
    let mut all = String::new();
    for (form, results) in forms.iter().zip(results.chunks(THREADS)) {
        let values = form.operands.values();
        for (thread, result) in results.iter().enumerate() {
            let [a, b, c] = positions(thread).map(|position| values[position]);
            writeln!(all, "{}: {a:x} {b:x} {c:x} gives {result:x}", form.ptx)?;
        }
    }
    fs::create_dir_all(folder)?;
    fs::write(folder.join("answers.txt"), answers.join("\n") + "\n")?;
    Ok(fs::write(folder.join("results.txt"), all)?)
}

kernel_test::main!();
