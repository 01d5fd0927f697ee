//! A crate to measure coverage on: some of it runs often, some once, some never.

pub fn collatz_steps(mut n: u64) -> u32 {
    let mut steps = 0;
    while n != 1 {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

pub fn largest<T: PartialOrd + Copy>(items: &[T]) -> Option<T> {
    items.iter().copied().reduce(|a, b| if b > a { b } else { a })
}

pub fn size_name(n: u32) -> &'static str {
    match n {
        0 => "none",
        1..=9 => "few",
        10..=999 => "many",
        _ => "countless",
    }
}

pub fn never_called(text: &str) -> usize {
    text.split_whitespace().count()
}

#[test]
fn unit() {
    assert_eq!(collatz_steps(27), 111);
    assert_eq!(largest(&[1.5, 0.5]), Some(1.5));
}
