// Rust functions with generics, traits and closures, and iterators that are inlined deeply.
use std::collections::HashMap;

trait Area {
    fn area(&self) -> u64;
}

struct Square<T>(T);

impl<T: Copy + Into<u64>> Area for Square<T> {
    #[inline(never)]
    fn area(&self) -> u64 {
        self.0.into() * self.0.into()
    }
}

#[inline(always)]
fn mix(value: u64) -> u64 {
    value.wrapping_mul(0x9e3779b97f4a7c15) >> 7
}

#[inline(never)]
fn tally<T: Area>(shapes: &[T]) -> HashMap<u64, usize> {
    let mut counts = HashMap::new();
    shapes.iter().map(|shape| mix(shape.area()) % 13).for_each(|key| *counts.entry(key).or_insert(0) += 1);
    counts
}

fn main() {
    let count = std::env::args().count() as u32 * 100;
    let shapes: Vec<_> = (0..count).map(Square).collect();
    println!("{:?}", tally(&shapes));
}
