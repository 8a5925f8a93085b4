// ANCHOR: shuffled
use kernel_test::prelude::*;

fn shuffled(rng: &mut Rng, n: usize) -> Vec<u32> {
    let mut places: Vec<u32> = (0..n as u32).collect();
    rng.shuffle(&mut places);
    places
}

#[kernel_test(source = "kernels/scatter.cl", global = n)]
fn scatter(
    #[sizes(1..=1000)] n: usize,
    #[init(shuffled(&mut rng, n))] places: &[u32],
    #[random(len = n)] x: &[f32],
    #[result(len = n)] y: &mut [f32],
) {
    for i in 0..n {
        y[places[i] as usize] = x[i];
    }
}
// ANCHOR_END: shuffled

#[derive(Clone)]
struct Pattern {
    starts: Vec<u32>,
    columns: Vec<u32>,
}

fn random_pattern(rng: &mut Rng, rows: usize, cols: usize, density: f32) -> Pattern {
    let mut starts = vec![0];
    let mut columns = vec![];
    for _ in 0..rows {
        for col in 0..cols {
            if rng.chance(density as f64) {
                columns.push(col as u32);
            }
        }
        starts.push(columns.len() as u32);
    }
    Pattern { starts, columns }
}

#[kernel_test(source = "kernels/sparse.cl", global = rows)]
fn sparse_product(
    #[values(0.05, 0.9)] density: f32,
    #[sizes(1..=60)] rows: usize,
    #[sizes(1..=60)] cols: usize,
    #[init(random_pattern(&mut rng, rows, cols, density))] pattern: &Pattern,
    #[init(pattern.starts.clone())] starts: &[u32],
    #[init(pattern.columns.clone())] columns: &[u32],
    #[random(len = columns.len())] values: &[f32],
    #[random(len = cols)] x: &[f32],
    #[result(len = rows, abs = 1e-4)] y: &mut [f32],
) {
    for row in 0..rows {
        y[row] = 0.0;
        for k in starts[row] as usize..starts[row + 1] as usize {
            y[row] += values[k] * x[columns[k] as usize];
        }
    }
}
