// Indexing panics past the end, so a normal run has n <= x.len().
#[inline(never)]
pub fn square_first(x: &mut [f64], n: usize) {
    for i in 0..n {
        x[i] *= x[i];
    }
}
