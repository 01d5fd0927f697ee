// A Rust program with a biased branch.
use std::hint::black_box;

#[inline(never)]
fn choose(x: u64, state: &mut u64) -> u64 {
    if x % 8 == 0 {
        *state = black_box(*state / 3 + x / (*state | 1)); // cold
        return x;
    }
    *state = black_box(*state / 5 + x / (*state | 3)) ^ 1; // hot
    x + 1
}

fn main() {
    let mut state = 0;
    let sum = (0..black_box(20_000_000)).map(|x| choose(x, &mut state)).fold(0u64, u64::wrapping_add);
    println!("{sum}");
}
