//! A reply as bytes.
//!
//! Every case sends a few steps, and without optimisation serde spends longer on those than a small
//! launch takes. So they have short forms of their own, and only other replies go through postcard.

use super::protocol::Reply;
use crate::generate::{CaseId, Pattern};
use crate::progress::{Stage, Step};
use crate::source::Edition;

// The first byte of each short form. Postcard starts a reply with its variant, which is far lower.
const KERNEL: u8 = 0xf0;
const RUST: u8 = 0xf1;
const REPEATING: u8 = 0xf2;
const REVERSED: u8 = 0xf3;
const CASE: u8 = 0xf4;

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
        _ => postcard::to_extend(reply, Vec::with_capacity(128)).expect("replies are plain data"),
    }
}

/// It is `None` if the bytes are damaged.
pub fn decode(bytes: &[u8]) -> Option<Reply> {
    let step = match bytes {
        [KERNEL] => Step::Stage(Stage::Kernel),
        [RUST] => Step::Stage(Stage::Rust),
        [REPEATING] => Step::Repeating,
        [REVERSED] => Step::Edition(Edition::Reversed),
        [CASE, pattern, rest @ ..] => Step::Case(decode_case(*pattern, rest)?),
        _ => return postcard::from_bytes(bytes).ok(),
    };
    Some(Reply::Step(step))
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
}
