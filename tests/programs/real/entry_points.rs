// Allocates in each way that Rust's default allocator has, and prints the bytes allocated and kept.
use std::alloc::{alloc, alloc_zeroed, dealloc, realloc, Layout};
use std::ptr::{read_volatile, write_volatile};

macro_rules! case {
    ($name:ident, $size:expr, $align:expr, $calls:expr, $allocate:expr) => {
        #[no_mangle]
        #[inline(never)]
        pub unsafe fn $name() {
            let layout = Layout::from_size_align($size, $align).unwrap();
            for i in 0..50 {
                let mut block: *mut u8 = std::ptr::null_mut();
                write_volatile(&mut block, $allocate(layout));
                if i >= 20 {
                    dealloc(read_volatile(&block), layout);
                }
            }
            eprintln!("{} {} {}", stringify!($name), $size * 50 * $calls, $size * 20);
        }
    };
}

case!(plain, 100, 8, 1, alloc);
case!(zeroed, 200, 8, 1, alloc_zeroed);
case!(aligned, 512, 256, 1, alloc);
case!(resized, 300, 8, 2, |layout| realloc(read_volatile(&alloc(layout)), layout, 300));

fn main() {
    unsafe {
        plain();
        zeroed();
        aligned();
        resized();
    }
}
