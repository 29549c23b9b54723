pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(a, b)| a * b).sum()
}

pub fn every_third(x: &[f32]) -> f32 {
    let mut sum = 0.0;
    for i in (0..x.len()).step_by(3) {
        sum += x[i];
    }
    sum
}

pub fn suffix_products(x: &mut [f64]) {
    for i in (1..x.len()).rev() {
        x[i - 1] *= x[i];
    }
}

pub fn steepest(x: &[f64]) -> f64 {
    x.windows(2).fold(0.0, |most, pair| f64::max(most, pair[1] - pair[0]))
}
