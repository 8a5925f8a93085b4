//! A reply as bytes.
//!
//! Every case sends a few steps, and without optimisation serde spends longer on those than a small
//! launch takes. So they and a plain pass have short forms of their own, and only other replies go
//! through postcard.

use super::protocol::Reply;
use crate::execute::{Outcome, Verdict, Worst};
use crate::generate::{CaseId, Pattern};
use crate::progress::{Stage, Step};
use crate::source::Edition;

// The first byte of each short form. Postcard starts a reply with its variant, which is far lower.
const KERNEL: u8 = 0xf0;
const RUST: u8 = 0xf1;
const REPEATING: u8 = 0xf2;
const REVERSED: u8 = 0xf3;
const CASE: u8 = 0xf4;
const VALUES: u8 = 0xf5;
const LAUNCHING: u8 = 0xf6;
const PASSED: u8 = 0xf7;

pub fn encode(reply: &Reply) -> Vec<u8> {
    match reply {
        Reply::Step(Step::Stage(Stage::Kernel)) => vec![KERNEL],
        Reply::Step(Step::Stage(Stage::Rust)) => vec![RUST],
        Reply::Step(Step::Repeating) => vec![REPEATING],
        Reply::Step(Step::Edition(Edition::Reversed)) => vec![REVERSED],
        Reply::Step(Step::Case(CaseId {
            sizes,
            pattern,
            round,
            constants,
            layouts,
            stream: Some(stream),
        })) if constants.is_empty() && layouts.is_empty() => {
            let mut bytes = Vec::with_capacity(64);
            bytes.extend_from_slice(&[CASE, *pattern as u8]);
            bytes.extend_from_slice(&round.to_le_bytes());
            bytes.extend_from_slice(&stream.to_le_bytes());
            for size in sizes {
                bytes.extend_from_slice(&size.to_le_bytes());
            }
            bytes
        }
        Reply::Step(Step::Values {
            described,
            timeout: None,
        }) => with_text(VALUES, described),
        Reply::Step(Step::Launching(kernel)) => with_text(LAUNCHING, kernel),
        Reply::Outcome(outcome) if is_plain_pass(outcome) => encode_pass(outcome),
        _ => postcard::to_extend(reply, Vec::with_capacity(128)).expect("replies are plain data"),
    }
}

fn with_text(form: u8, text: &str) -> Vec<u8> {
    let mut bytes = vec![form];
    bytes.extend_from_slice(text.as_bytes());
    bytes
}

/// Whether it has nothing to tell but its number of cases and its worst error.
fn is_plain_pass(outcome: &Outcome) -> bool {
    matches!(
        outcome,
        Outcome {
            verdict: Verdict::Passed,
            cases: _,
            worst: _,
            failed_case: None,
            largest_case: None,
            timing: None,
            note: None,
            tainted: false, may_need_earlier_cases: _,
            warnings,
            files,
            mutants,
            recording,
        } if warnings.is_empty() && files.is_empty() && mutants.is_empty() && recording.cases.is_empty()
    )
}

fn encode_pass(outcome: &Outcome) -> Vec<u8> {
    let mut bytes = vec![PASSED];
    bytes.extend_from_slice(&outcome.cases.to_le_bytes());
    if let Some(worst) = &outcome.worst {
        bytes.extend_from_slice(&worst.error.to_le_bytes());
        bytes.extend_from_slice(&worst.allowed.to_le_bytes());
        bytes.extend_from_slice(worst.result.as_bytes());
    }
    bytes
}

/// It is `None` if the bytes are damaged.
pub fn decode(bytes: &[u8]) -> Option<Reply> {
    let step = match bytes {
        [KERNEL] => Step::Stage(Stage::Kernel),
        [RUST] => Step::Stage(Stage::Rust),
        [REPEATING] => Step::Repeating,
        [REVERSED] => Step::Edition(Edition::Reversed),
        [CASE, pattern, rest @ ..] => Step::Case(decode_case(*pattern, rest)?),
        [VALUES, text @ ..] => Step::Values {
            described: decode_text(text)?,
            timeout: None,
        },
        [LAUNCHING, text @ ..] => Step::Launching(decode_text(text)?),
        [PASSED, rest @ ..] => return Some(Reply::Outcome(Box::new(decode_pass(rest)?))),
        _ => return postcard::from_bytes(bytes).ok(),
    };
    Some(Reply::Step(step))
}

fn decode_text(bytes: &[u8]) -> Option<String> {
    Some(str::from_utf8(bytes).ok()?.to_owned())
}

fn decode_pass(bytes: &[u8]) -> Option<Outcome> {
    let (cases, bytes) = bytes.split_first_chunk()?;
    let mut outcome = Outcome {
        cases: u64::from_le_bytes(*cases),
        ..Outcome::default()
    };
    if let Some((error, bytes)) = bytes.split_first_chunk() {
        let (allowed, result) = bytes.split_first_chunk()?;
        outcome.worst = Some(Worst {
            result: decode_text(result)?,
            error: f64::from_le_bytes(*error),
            allowed: f64::from_le_bytes(*allowed),
        });
    }
    Some(outcome)
}

fn decode_case(pattern: u8, bytes: &[u8]) -> Option<CaseId> {
    let (round, bytes) = bytes.split_first_chunk()?;
    let (stream, mut bytes) = bytes.split_first_chunk()?;
    let mut case = CaseId::new(
        &[],
        Pattern::NAMED.get(usize::from(pattern))?.0,
        u32::from_le_bytes(*round),
    );
    case.stream = Some(u64::from_le_bytes(*stream));
    while let Some((size, rest)) = bytes.split_first_chunk() {
        case.sizes.push(u64::from_le_bytes(*size));
        bytes = rest;
    }
    Some(case)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Slack;

    #[test]
    fn every_step_comes_back_as_it_was_sent() {
        let mut steps = vec![Step::Repeating, Step::Compiling];
        steps.extend([Stage::Kernel, Stage::Rust, Stage::Building].map(Step::Stage));
        steps.extend([Edition::Reversed, Edition::AsWritten].map(Step::Edition));
        steps.push(Step::Launching("größe (k.cl)".to_owned()));
        for timeout in [None, Some(0.5)] {
            steps.push(Step::Values {
                described: "n = 3".to_owned(),
                timeout,
            });
        }
        for (pattern, _) in Pattern::NAMED {
            for layouts in [vec![], vec![Slack::Least]] {
                let case = CaseId::new(&[3, u64::MAX], pattern, 1 << 20);
                steps.push(Step::Case(CaseId {
                    stream: Some(9),
                    layouts,
                    ..case
                }));
            }
        }
        for step in steps {
            let sent = format!("{step:?}");
            let Some(Reply::Step(received)) = decode(&encode(&Reply::Step(step))) else {
                panic!("{sent} is lost");
            };
            assert_eq!(format!("{received:?}"), sent);
        }
    }

    #[test]
    fn every_pass_comes_back_as_it_was_sent() {
        let worst = Worst {
            result: "y".to_owned(),
            error: 0.25,
            allowed: f64::INFINITY,
        };
        let outcomes = [
            Outcome {
                cases: 9,
                ..Outcome::default()
            },
            Outcome {
                worst: Some(worst),
                ..Outcome::default()
            },
            Outcome {
                warnings: vec!["not portable".to_owned()],
                ..Outcome::default()
            },
            Outcome {
                tainted: true,
                ..Outcome::default()
            },
        ];
        for outcome in outcomes {
            let sent = format!("{outcome:?}");
            let Some(Reply::Outcome(received)) =
                decode(&encode(&Reply::Outcome(Box::new(outcome))))
            else {
                panic!("{sent} is lost");
            };
            assert_eq!(format!("{received:?}"), sent);
        }
    }
}
