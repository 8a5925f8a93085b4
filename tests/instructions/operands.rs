//! The types of the instructions' operands and results, and the awkward values of each.

use kernel_test::prelude::{Bf16, Half};

/// Each type has this many values, so that a warp holds them all.
pub const VALUES: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Integer,
    Float,
    BrainFloat,
    /// A half that is a small whole number.
    Whole,
}

#[derive(Clone, Copy)]
pub struct Type {
    scalar: Scalar,
    lane_bits: u32,
    lanes: u32,
}

impl Type {
    pub fn named(name: &str) -> Self {
        let (lane, lanes) = name.strip_suffix("x2").map_or((name, 1), |lane| (lane, 2));
        let (scalar, lane_bits, lanes) = match lane {
            "whole" => (Scalar::Whole, 16, 2),
            "bf16" => (Scalar::BrainFloat, 16, lanes),
            _ if lane.starts_with('f') => (Scalar::Float, lane[1..].parse().unwrap(), lanes),
            _ => (Scalar::Integer, lane[1..].parse().unwrap(), lanes),
        };
        Self {
            scalar,
            lane_bits,
            lanes,
        }
    }

    pub fn bits(self) -> u32 {
        self.lane_bits * self.lanes
    }

    fn lane_mask(self) -> u64 {
        u64::MAX >> (64 - self.lane_bits)
    }

    pub fn values(self) -> Vec<u64> {
        let lane = self.lane_values();
        let packed = |at: usize| {
            (0..self.lanes)
                .map(|nth| {
                    (lane[(at + 11 * nth as usize) % VALUES] & self.lane_mask())
                        << (nth * self.lane_bits)
                })
                .sum()
        };
        (0..VALUES).map(packed).collect()
    }

    /// Sixteen values, and then their negations.
    fn lane_values(self) -> Vec<u64> {
        let sign = 1 << (self.lane_bits - 1);
        if self.scalar == Scalar::Integer {
            let positive = [
                0,
                1,
                2,
                7,
                16,
                31,
                32,
                33,
                64,
                127,
                255,
                0x80_0001,
                0x100_0003,
                sign - 1,
                0x1234_5678_9abc_def1,
                0x4020_0000_ffff_8000,
            ];
            return positive
                .into_iter()
                .chain(positive.map(|value| !value))
                .collect();
        }
        let positive = if self.scalar == Scalar::Whole {
            std::array::from_fn(|at| self.encode((at % 5) as f64))
        } else {
            let (one, infinity) = (self.encode(1.0), self.encode(f64::INFINITY));
            let least_normal = 1 << infinity.trailing_zeros();
            let [half, tie, three, third, large, huge] =
                [0.5, 2.5, 3.0, 1.0 / 3.0, 40_000.75, 2_147_483_648.0]
                    .map(|value| self.encode(value));
            // Half a unit in the last place of 1 makes sums that are ties.
            let tiny = self.encode(0.5 / least_normal as f64);
            [
                0,
                1,
                least_normal - 1,
                least_normal,
                tiny,
                third,
                half,
                one - 1,
                one,
                one + 1,
                tie,
                three,
                large,
                huge,
                infinity - 1,
                infinity,
            ]
        };
        let mut values: Vec<u64> = positive
            .into_iter()
            .chain(positive.map(|value| value | sign))
            .collect();
        if self.scalar != Scalar::Whole {
            values[27] = sign - 1;
        }
        values
    }

    fn encode(self, value: f64) -> u64 {
        match (self.scalar, self.lane_bits) {
            (Scalar::BrainFloat, _) => Bf16::from_f64(value).to_bits().into(),
            (_, 16) => Half::from_f64(value).to_bits().into(),
            (_, 32) => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The number in the lowest lane of a float.
    pub fn decode(self, bits: u64) -> f64 {
        match (self.scalar, self.lane_bits) {
            (Scalar::BrainFloat, _) => Bf16::from_bits(bits as u16).to_f64(),
            (_, 16) => Half::from_bits(bits as u16).to_f64(),
            (_, 32) => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits with each NaN made alike, since PTX does not say which one an instruction gives.
    pub fn canonical(self, bits: u64) -> u64 {
        let is_nan =
            |shift: &u32| self.scalar != Scalar::Integer && self.decode(bits >> shift).is_nan();
        (0..self.lanes)
            .map(|nth| nth * self.lane_bits)
            .filter(is_nan)
            .fold(bits, |bits, shift| bits | self.lane_mask() << shift)
    }
}
