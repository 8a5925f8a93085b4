//! Reading, writing and measuring images, as the specification's chapter on addressing defines it.

use super::mangling::{Role, Type};
use super::{Action, Call, alone};
use crate::finding::{Access, Kind};
use crate::float::{self, Rounding};
use crate::launch::ImageFormat;
use crate::memory;
use crate::value::{Class, Scalar, Value};

// The flags of a sampler, as OpenCL C numbers them.
const NORMALIZED: u64 = 1;
const ADDRESSING: u64 = 0xe;
const CLAMP_TO_EDGE: u64 = 2;
const CLAMP: u64 = 4;
const REPEAT: u64 = 6;
const MIRRORED_REPEAT: u64 = 8;
const LINEAR: u64 = 0x20;

fn format(call: &Call) -> ImageFormat {
    let (object, _) = memory::split(call.argument(0, 0).bits);
    call.machine.memory.objects[object]
        .image
        .expect("the host passes an image for an image")
}

/// The `CLK_*` constants of a format's channel order and channel type.
fn format_codes(format: ImageFormat) -> [u64; 2] {
    let order = match format.channels {
        1 => 0x10b0,
        2 => 0x10b2,
        _ => 0x10b5,
    };
    // The codes of one class count up with the width, from that of an 8-bit channel. No float is
    // that narrow, so its code only serves as the base.
    let narrowest = match (format.channel.class, format.is_normalized) {
        (Class::Float, _) => 0x10dc,
        (Class::Signed, true) => 0x10d0,
        (Class::Unsigned, true) => 0x10d2,
        (Class::Signed, false) => 0x10d7,
        (Class::Unsigned, false) => 0x10da,
    };
    [order, narrowest + u64::from(format.channel.size().ilog2())]
}

pub fn find(name: &str, params: &[Type]) -> Option<Action> {
    params.first().filter(|first| first.role == Role::Image)?;
    let query = |answer: fn(ImageFormat) -> u64| {
        alone(move |call| call.set_scalar(Scalar::I32, Value::of(answer(format(call)))))
    };
    match name {
        "get_image_width" => query(|format| format.size[0] as u64),
        "get_image_height" => query(|format| format.size[1] as u64),
        "get_image_depth" => query(|format| format.size[2] as u64),
        "get_image_channel_order" => query(|format| format_codes(format)[0]),
        "get_image_channel_data_type" => query(|format| format_codes(format)[1]),
        "get_image_dim" => alone(|call| {
            let sizes = format(call).size;
            let result = Type::of(Scalar::I32, call.slots.result.size / 4);
            for axis in 0..result.lanes {
                let size = sizes.get(axis).map_or(0, |&size| size as u64);
                call.set(result, axis, Value::of(size));
            }
        }),
        _ => read_or_write(name),
    }
}

/// `read_imagef`, `write_imageui` and the like.
fn read_or_write(name: &str) -> Option<Action> {
    let (verb, suffix) = name.split_once("_image")?;
    let ty = match suffix {
        "f" => Scalar::F32,
        "h" => Scalar::F16,
        "i" => Scalar::I32,
        "ui" => Scalar::U32,
        _ => return None,
    };
    let access = if verb == "read" { read } else { write };
    alone(move |call| {
        let format = format(call);
        let class = if format.is_normalized {
            Class::Float
        } else {
            format.channel.class
        };
        if ty.class != class {
            let advice = "the suffix must be `f` for floats and `#[normalized]` images, `i` for signed integers, and `ui` for unsigned ones";
            call.report(
                Kind::Undefined,
                "an image is accessed as another type than its channels have",
                advice,
            );
        }
        access(call, format, ty);
    })
}

/// The address of one channel of a pixel, if that lies in the image.
fn channel_address(
    call: &Call,
    format: ImageFormat,
    pixel: [i64; 3],
    channel: usize,
) -> Option<Value> {
    let mut index = 0;
    for axis in (0..3).rev() {
        index = index * format.size[axis]
            + usize::try_from(pixel[axis])
                .ok()
                .filter(|&at| at < format.size[axis])?;
    }
    Some(Value::of(
        call.argument(0, 0).bits
            + ((index * format.channels + channel) * format.channel.size()) as u64,
    ))
}

fn report_outside(
    call: &mut Call,
    format: ImageFormat,
    pixel: [i64; 3],
    rank: usize,
    access: Access,
) {
    let title = format!(
        "a {} at {:?}, outside an image of size {:?}",
        access.noun(),
        &pixel[..rank],
        &format.size[..rank]
    );
    call.report(
        Kind::OutOfBounds,
        &title,
        "check the coordinates against the image's size",
    );
}

/// The integer that stands for 1.0 in a normalized channel.
fn unit(channel: Scalar) -> f64 {
    channel.saturate(i128::MAX) as f64
}

/// The coordinates in an argument, and how many there are.
fn coordinates(call: &mut Call, position: usize) -> ([f64; 3], usize) {
    let param = call.params[position];
    let mut at = [0.0; 3];
    for (axis, at) in at.iter_mut().enumerate().take(param.lanes) {
        let value = call.argument(position, axis);
        call.machine
            .require_defined(value, call.thread.index, call.site, "a pixel's coordinates");
        *at = float::to_number(param.scalar, value.bits);
    }
    (at, param.lanes.min(3))
}

fn write(call: &mut Call, format: ImageFormat, ty: Scalar) {
    let (at, rank) = coordinates(call, 1);
    let (pixel, stored) = (at.map(|at| at as i64), format.channel);
    for channel in 0..format.channels {
        let Some(address) = channel_address(call, format, pixel, channel) else {
            return report_outside(call, format, pixel, rank, Access::Write);
        };
        let given = call.argument(2, channel);
        let bits = if format.is_normalized {
            let scaled = float::rounded(Scalar::F32, float::decode(ty, given.bits) * unit(stored));
            stored.saturate(scaled.round_ties_even() as i128) as u64
        } else {
            float::convert(given.bits, ty, stored, Rounding::Nearest, true)
        };
        let value = Value::of(bits).depending_on(given);
        call.machine
            .store(call.thread, address, stored.size(), 1, value, call.site);
    }
}

/// The pixels along one axis that a coordinate samples, each with its weight.
fn taps(coordinate: f64, size: usize, sampler: u64) -> [(i64, f64); 2] {
    let addressing = sampler & ADDRESSING;
    let wrapped = match addressing {
        REPEAT => coordinate - coordinate.floor(),
        MIRRORED_REPEAT => (coordinate - 2.0 * (0.5 * coordinate).round_ties_even()).abs(),
        _ => coordinate,
    };
    let scaled = if sampler & NORMALIZED == 0 {
        wrapped
    } else {
        float::rounded(Scalar::F32, wrapped * size as f64)
    };
    let from = if sampler & LINEAR == 0 {
        scaled.floor()
    } else {
        scaled - 0.5
    };
    let share = if from.is_finite() {
        from - from.floor()
    } else {
        0.0
    };
    let address = |index: f64| match addressing {
        REPEAT => (index as i64).rem_euclid(size as i64),
        CLAMP_TO_EDGE | MIRRORED_REPEAT => (index as i64).clamp(0, size as i64 - 1),
        _ => index as i64,
    };
    [
        (address(from.floor()), 1.0 - share),
        (address(from.floor() + 1.0), share),
    ]
}

fn check_sampler(call: &mut Call, sampler: u64, ty: Scalar) {
    let (title, advice) = if sampler & LINEAR != 0 && !ty.is_float() {
        (
            "an integer image is read with linear filtering",
            "use a sampler with `CLK_FILTER_NEAREST`",
        )
    } else if matches!(sampler & ADDRESSING, REPEAT | MIRRORED_REPEAT) && sampler & NORMALIZED == 0
    {
        (
            "an image is repeated without normalized coordinates",
            "use `CLK_NORMALIZED_COORDS_TRUE`, or a sampler that clamps",
        )
    } else if sampler & (LINEAR | NORMALIZED) != 0 && !call.params[2].scalar.is_float() {
        (
            "integer coordinates are used with a linear or normalized sampler",
            "pass the coordinates as floats",
        )
    } else {
        return;
    };
    call.report(Kind::Undefined, title, advice);
}

fn read(call: &mut Call, format: ImageFormat, ty: Scalar) {
    let sampler = if call.params[1].role == Role::Sampler {
        call.argument(1, 0).bits
    } else {
        0
    };
    check_sampler(call, sampler, ty);
    let (at, rank) = coordinates(call, call.params.len() - 1);
    let taps = [0, 1, 2].map(|axis| {
        if axis < rank {
            taps(at[axis], format.size[axis], sampler)
        } else {
            [(0, 1.0), (0, 0.0)]
        }
    });
    let stored = format.channel;
    // A sum that starts at minus zero keeps the sign of a single zero.
    let mut sums = [-0.0; 4];
    let mut inputs = [Value::default(); 4];
    for corner in 0..1 << rank {
        let tap = [0, 1, 2].map(|axis| taps[axis][corner >> axis & 1]);
        let (pixel, weight) = (
            tap.map(|(index, _)| index),
            tap.iter().map(|(_, weight)| weight).product::<f64>(),
        );
        for channel in (0..format.channels).filter(|_| weight != 0.0) {
            let texel = match channel_address(call, format, pixel, channel) {
                Some(address) => {
                    call.machine
                        .load(call.thread, address, stored.size(), 1, call.site)
                }
                None if sampler & ADDRESSING == CLAMP => Value::default(),
                None => {
                    report_outside(call, format, pixel, rank, Access::Read);
                    Value::default()
                }
            };
            let mut number = float::to_number(stored, texel.bits);
            if format.is_normalized {
                number = (number / unit(stored)).max(-1.0);
            }
            sums[channel] += weight * number;
            inputs[channel] = inputs[channel].depending_on(texel);
        }
    }
    for channel in 0..4 {
        // A channel that the image lacks reads as zero, and a missing alpha as one.
        let number = match channel {
            _ if channel < format.channels => sums[channel],
            3 => 1.0,
            _ => 0.0,
        };
        let value = Value::of(float::from_number(ty, number)).depending_on(inputs[channel]);
        call.set(Type::of(ty, 4), channel, value);
    }
}
