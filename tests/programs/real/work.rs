//! Threads, panics and a child process. With an argument it overflows a thread's stack instead.
use std::{env, panic, process::Command, ptr, thread};

#[inline(never)]
fn spin(seed: u64) -> u64 {
    (0..50_000_000).fold(seed, |state, _| {
        (state ^ (state >> 7)).wrapping_mul(6364136223846793005) | 1
    })
}

#[inline(never)]
fn catch_panics() -> usize {
    panic::set_hook(Box::new(|_| {}));
    (0..10_000)
        .filter(|number| panic::catch_unwind(|| assert!(number % 3 == 0)).is_err())
        .count()
}

#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX {
        return 0;
    }
    recurse(depth + 1) ^ unsafe { ptr::read_volatile(&depth) }
}

fn main() {
    if env::args().len() > 1 {
        thread::spawn(|| recurse(spin(1) % 2)).join().unwrap();
    }
    let workers = [2, 4].map(|seed| thread::spawn(move || spin(seed)));
    println!("{} panics", catch_panics());
    println!("{:?}", workers.map(|worker| worker.join().unwrap()));
    println!("{:?}", Command::new("echo").arg("child").output().unwrap());
}
