// An inclusive range carries a flag that says whether its last item has been given out.
#[inline(never)]
pub fn harmonic(n: u32) -> f64 {
    let mut sum = 0.0;
    for k in 1..=n {
        sum += 1.0 / f64::from(k);
    }
    sum
}
