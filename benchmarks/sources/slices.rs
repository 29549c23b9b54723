pub fn gather(out: &mut [f64], x: &[f64], n: usize) {
    for i in 0..n {
        out[i] = x[i] * x[i];
    }
}

pub fn lower_triangle(a: &[f64], n: usize) -> f64 {
    let mut sum = 0.0;
    for i in 0..n {
        for j in 0..=i {
            sum += a[i * n + j];
        }
    }
    sum
}

pub fn bisect(a: &[i32], key: i32) -> usize {
    let (mut low, mut high) = (0, a.len());
    while low < high {
        let middle = low + (high - low) / 2;
        if a[middle] < key { low = middle + 1 } else { high = middle }
    }
    low
}
