//! The instructions of the tensor cores, in which a warp holds a matrix between its lanes.
//!
//! A matrix is cut into tiles of eight rows, taken column by column. Four lanes share a row of each
//! tile. That is the layout that PTX documents for `mma`, and `wmma`, whose layout is not
//! documented, gets the same.

use super::rounding::Format;
use super::{Opcode, WARP_SIZE};
use crate::builtins::{Action, Meeting, Scope, together};
use crate::float::Rounding;
use crate::ptx::scalar;
use crate::value::{Scalar, Value};

const ALL_LANES: u64 = u32::MAX as u64;

/// The modifiers of the forms that are not simulated: sparse matrices, elements of fewer than eight
/// bits, eight-bit floats, and directed rounding.
const UNSUPPORTED: [&str; 10] = [
    "sp", "s4", "u4", "b1", "e4m3", "e5m2", "kind", "rz", "rm", "rp",
];

#[derive(Clone, Copy)]
enum Element {
    Float(Format),
    Integer(Scalar),
}

impl Element {
    fn named(word: &str) -> Option<Self> {
        Format::named(word)
            .map(|(format, _)| Self::Float(format))
            .or(scalar(word)
                .filter(|_| !word.starts_with('b'))
                .map(Self::Integer))
    }

    fn bits(self) -> Scalar {
        match self {
            Self::Float(format) => Scalar::unsigned(format.width()),
            Self::Integer(scalar) => scalar,
        }
    }

    fn per_register(self) -> usize {
        (32 / usize::from(self.bits().width)).max(1)
    }

    /// An `f64` holds every integer that these instructions can make.
    fn number(self, bits: u64) -> f64 {
        match self {
            Self::Float(format) => format.decode(bits),
            Self::Integer(scalar) => scalar.integer(bits) as f64,
        }
    }
}

/// How one matrix lies in a warp's registers. The second factor of a product is held transposed.
#[derive(Clone, Copy)]
struct Fragment {
    rows: usize,
    columns: usize,
    element: Element,
    /// How many neighbours in a row one lane holds.
    run: usize,
    registers: usize,
}

impl Fragment {
    /// The fragment of A or B in `D = A * B + C`.
    fn factor(rows: usize, columns: usize, element: Element, registers: usize) -> Option<Self> {
        Self::new(rows, columns, element, element.per_register(), registers)
    }

    /// The fragment of C or D.
    fn accumulator(
        rows: usize,
        columns: usize,
        element: Element,
        registers: usize,
    ) -> Option<Self> {
        Self::new(rows, columns, element, 2, registers)
    }

    /// The result is `None` unless the matrix is made of whole tiles and fits in the registers.
    fn new(
        rows: usize,
        columns: usize,
        element: Element,
        run: usize,
        registers: usize,
    ) -> Option<Self> {
        let has_whole_tiles = rows.is_multiple_of(8) && columns.is_multiple_of(4 * run);
        // There may be room to spare, because `wmma` holds some elements twice.
        let room = registers * element.per_register() * WARP_SIZE;
        let fits = (1..=room).contains(&(rows * columns));
        (has_whole_tiles && fits).then_some(Self {
            rows,
            columns,
            element,
            run,
            registers,
        })
    }

    /// How many different elements one lane holds. A slot is the position of one in its registers.
    fn distinct_slots(self) -> usize {
        self.rows * self.columns / WARP_SIZE
    }

    /// The row and the column of an element that a lane holds.
    fn place(self, lane: usize, slot: usize) -> (usize, usize) {
        let slot = slot % self.distinct_slots();
        let (tile, tiles_down) = (slot / self.run, self.rows / 8);
        (
            lane / 4 + 8 * (tile % tiles_down),
            (lane % 4 + 4 * (tile / tiles_down)) * self.run + slot % self.run,
        )
    }

    fn get(self, meeting: &Meeting, member: usize, first_operand: usize, slot: usize) -> Value {
        let (ty, per_register) = (self.element.bits(), self.element.per_register());
        let shift = slot % per_register * usize::from(ty.width);
        meeting.threads[member]
            .operand(meeting.slots, first_operand + slot / per_register)
            .rearranged(|bits| bits >> shift)
            .read_as(ty)
    }

    /// The whole matrix, row by row, from the operands that start at `first_operand`.
    fn gather(self, meeting: &Meeting, first_operand: usize) -> Vec<Value> {
        let mut matrix = vec![Value::undefined(meeting.site); self.rows * self.columns];
        for member in 0..meeting.threads.len() {
            for slot in 0..self.distinct_slots() {
                let (row, column) = self.place(meeting.lane(member), slot);
                matrix[row * self.columns + column] =
                    self.get(meeting, member, first_operand, slot);
            }
        }
        matrix
    }

    /// Gives each member its results, of which `element` makes one from the member, a row and a
    /// column.
    fn scatter(
        self,
        meeting: &mut Meeting,
        element: impl Fn(&mut Meeting, usize, usize, usize) -> Value,
    ) {
        let ty = Scalar::unsigned(self.element.bits().width);
        let per_register = self.element.per_register();
        for member in 0..meeting.threads.len() {
            for register in 0..self.registers {
                let mut packed = Value::default();
                for nth in 0..per_register {
                    let (row, column) =
                        self.place(meeting.lane(member), register * per_register + nth);
                    let value = element(meeting, member, row, column).read_as(ty);
                    packed = packed.merged(value, |packed, value| {
                        packed | value << (nth * usize::from(ty.width))
                    });
                }
                meeting.call(member).set_result(register, packed);
            }
        }
    }
}

/// The three sizes in a modifier such as `m16n8k16`.
fn shape(opcode: &Opcode) -> Option<[usize; 3]> {
    opcode.modifiers.iter().find_map(|word| {
        let sizes: Option<Vec<usize>> = word
            .strip_prefix('m')?
            .split(['n', 'k'])
            .map(|size| size.parse().ok().filter(|&size| size <= 256))
            .collect();
        sizes?.try_into().ok()
    })
}

pub fn find(opcode: &Opcode) -> Option<Action> {
    let elements: Vec<Element> = opcode
        .modifiers
        .iter()
        .filter_map(|word| Element::named(word))
        .collect();
    match (opcode.name, *opcode.modifiers.first()?) {
        _ if opcode.has_any(&UNSUPPORTED) => None,
        ("mma", _) | ("wmma", "mma") => multiply(opcode, &elements),
        ("wmma", _) => transfer(opcode, *elements.first()?),
        _ if opcode.has("m8n8") && opcode.has("b16") => tiles(opcode),
        _ => None,
    }
}

/// `mma` and `wmma.mma`. The products are summed in `f64` and rounded once. The hardware truncates
/// as it goes, by an amount that is not documented.
fn multiply(opcode: &Opcode, elements: &[Element]) -> Option<Action> {
    let ([m, n, k], &[d_count, a_count, b_count, c_count]) = (shape(opcode)?, opcode.counts) else {
        return None;
    };
    let [d, a, b, c] = match *elements {
        [d, c] => [
            d,
            Element::Float(Format::Half),
            Element::Float(Format::Half),
            c,
        ],
        [d, a, b, c] => [d, a, b, c],
        _ => return None,
    };
    let (left, right) = (
        Fragment::factor(m, k, a, a_count)?,
        Fragment::factor(n, k, b, b_count)?,
    );
    let (addend, result) = (
        Fragment::accumulator(m, n, c, c_count)?,
        Fragment::accumulator(m, n, d, d_count)?,
    );
    let saturates = opcode.has("satfinite");
    together(Scope::SubGroup, move |meeting| {
        let [left, right, addend] =
            [(left, 0), (right, a_count), (addend, a_count + b_count)].map(|(fragment, first)| {
                Vec::from_iter(
                    fragment
                        .gather(meeting, first)
                        .into_iter()
                        .map(|value| (value, fragment.element.number(value.bits))),
                )
            });
        result.scatter(meeting, |_, _, row, column| {
            let pairs = left[row * k..][..k].iter().zip(&right[column * k..][..k]);
            let (inputs, sum) = pairs.fold(addend[row * n + column], |(inputs, sum), (a, b)| {
                (
                    inputs.depending_on(a.0).depending_on(b.0),
                    a.1.mul_add(b.1, sum),
                )
            });
            // The hardware gives no negative zero.
            let sum = sum + 0.0;
            let bits = match d {
                Element::Float(format) => {
                    format.encode(format.round(sum.into(), Rounding::Nearest))
                }
                Element::Integer(ty) if saturates => ty.saturate(sum as i128) as u64,
                Element::Integer(_) => sum as i64 as u64,
            };
            Value::of(bits).depending_on(inputs)
        });
    })
}

/// `wmma.load` and `wmma.store`. The warp waits for all its lanes, so each sees what the others
/// have written.
fn transfer(opcode: &Opcode, element: Element) -> Option<Action> {
    let ([m, n, k], is_store) = (shape(opcode)?, opcode.has("store"));
    let registers = *opcode
        .counts
        .get(usize::from(is_store))
        .filter(|_| opcode.counts.len() == 3)?;
    let fragment = match *opcode.modifiers.get(1)? {
        "a" => Fragment::factor(m, k, element, registers),
        "b" => Fragment::factor(n, k, element, registers),
        _ => Fragment::accumulator(m, n, element, registers),
    }?;
    let (has_adjacent_columns, size) =
        (opcode.has("row") != opcode.has("b"), element.bits().size());
    let address = move |meeting: &Meeting, member: usize, row: usize, column: usize| {
        let operand = |position| meeting.threads[member].operand(meeting.slots, position);
        let (base, stride) = (
            operand(0),
            operand(1 + if is_store { registers } else { 0 }).read_as(Scalar::U32),
        );
        let (major, minor) = if has_adjacent_columns {
            (row, column)
        } else {
            (column, row)
        };
        let bits = base
            .bits
            .wrapping_add(((major * stride.bits as usize + minor) * size) as u64);
        Value { bits, ..base }.depending_on(stride)
    };
    together(Scope::SubGroup, move |meeting| {
        meeting.order_lanes(ALL_LANES);
        if is_store {
            for member in 0..meeting.threads.len() {
                for slot in 0..fragment.distinct_slots() {
                    let (row, column) = fragment.place(meeting.lane(member), slot);
                    let (address, value) = (
                        address(meeting, member, row, column),
                        fragment.get(meeting, member, 1, slot),
                    );
                    meeting.machine.store(
                        meeting.threads[member],
                        address,
                        size,
                        size,
                        value,
                        meeting.site,
                    );
                }
            }
        } else {
            fragment.scatter(meeting, |meeting, member, row, column| {
                let address = address(meeting, member, row, column);
                meeting
                    .machine
                    .load(meeting.threads[member], address, size, size, meeting.site)
            });
        }
        meeting.order_lanes(ALL_LANES);
    })
}

/// `ldmatrix` and `movmatrix`, which move tiles of 8 x 8 halves. Each lane of `ldmatrix` gives the
/// address of one row.
fn tiles(opcode: &Opcode) -> Option<Action> {
    let count = *opcode.counts.first().filter(|&&count| count <= 4)?;
    let fragment = Fragment::factor(8 * count, 8, Element::Float(Format::Half), count)?;
    let is_transposed = opcode.has("trans");
    match opcode.name {
        "movmatrix" => together(Scope::SubGroup, move |meeting| {
            let tile = fragment.gather(meeting, 0);
            fragment.scatter(meeting, |_, _, row, column| tile[column * 8 + row % 8]);
        }),
        "ldmatrix" => together(Scope::SubGroup, move |meeting| {
            let rows = meeting.operands(0, Scalar::U64);
            meeting.order_lanes(ALL_LANES);
            fragment.scatter(meeting, |meeting, member, row, column| {
                let (row, column) = if is_transposed {
                    (row / 8 * 8 + column, row % 8)
                } else {
                    (row, column)
                };
                let start = rows
                    .get(row)
                    .copied()
                    .unwrap_or(Value::undefined(meeting.site));
                let address = Value {
                    bits: start.bits.wrapping_add(2 * column as u64),
                    ..start
                };
                meeting.machine.load(
                    meeting.threads[member],
                    address,
                    2,
                    if column == 0 { 16 } else { 2 },
                    meeting.site,
                )
            });
            meeting.order_lanes(ALL_LANES);
        }),
        _ => None,
    }
}
