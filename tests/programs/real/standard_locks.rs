// One holder and one waiter for each of Rust's locks, beside threads that only idle. Prints the
// nanoseconds of each wait.
use std::sync::{mpsc, Arc, Barrier, Condvar, Mutex, RwLock};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

const HOLD: Duration = Duration::from_millis(80);

macro_rules! form {
    ($name:literal, $hold:ident, $wait:ident, $lock:ident, $take:ident, $want:ident) => {
        #[no_mangle]
        #[inline(never)]
        fn $hold(lock: &$lock<u8>, is_held: &Barrier) {
            let guard = lock.$take();
            is_held.wait();
            sleep(HOLD);
            drop(guard);
            sleep(HOLD / 8);
        }

        #[no_mangle]
        #[inline(never)]
        fn $wait() {
            let shared = Arc::new(($lock::new(0), Barrier::new(2)));
            let theirs = shared.clone();
            let holder = thread::spawn(move || $hold(&theirs.0, &theirs.1));
            shared.1.wait();
            let start = Instant::now();
            drop(shared.0.$want());
            println!("{} {}", $name, start.elapsed().as_nanos());
            holder.join().unwrap();
        }
    };
}

form!("mutex", hold_mutex, wait_mutex, Mutex, lock, lock);
form!("read", hold_read, wait_read, RwLock, write, read);
form!("write", hold_write, wait_write, RwLock, read, write);

// After two notifications, this makes the very call that a Mutex does.
fn idle_in_condition() {
    let (mutex, condition) = (Mutex::new(0), Condvar::new());
    condition.notify_one();
    condition.notify_one();
    drop(condition.wait(mutex.lock().unwrap()));
}

fn main() {
    let (_sender, receiver) = mpsc::channel::<u8>();
    thread::spawn(move || receiver.recv());
    thread::spawn(thread::park);
    thread::spawn(idle_in_condition);
    wait_mutex();
    wait_read();
    wait_write();
}
