pub fn digits(mut number: u64) -> u32 {
    let mut count = 1;
    while number >= 10 {
        number /= 10;
        count += 1;
    }
    count
}

pub fn factorial(n: u64) -> Option<u64> {
    let mut product = 1u64;
    for k in 1..=n {
        product = product.checked_mul(k)?;
    }
    Some(product)
}

pub fn logistic(mut x: f64, rate: f64, steps: u32) -> f64 {
    for _ in 0..steps {
        x = rate * x * (1.0 - x);
        assert!(x.is_finite());
    }
    x
}
