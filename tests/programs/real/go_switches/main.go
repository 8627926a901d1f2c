// Spends its time on the far side of each of Go's stack switches. Each phase has a function of its
// own, so that a test knows which callers are true.
package main

/*
void call_back(int depth);
void spin_in_c(void);
void allocate_in_c(void);
void call_back_from_thread(void);
static void do_nothing(void) {}
*/
import "C"

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

var sink uint64

func mix(state uint64) uint64 {
	for i := 0; i < 300_000; i++ { // inlined loop
		state = (state^(state>>7))*6364136223846793005 + 1
	}
	return state
}

//go:noinline
func spinInGo() {
	sink = mix(sink) // inlined call
}

//go:noinline
func grow(depth int) int {
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + 1
}

//export calledBack
func calledBack(depth C.int) {
	if depth > 0 {
		C.call_back(depth - 1)
		return
	}
	grow(500) // moves the stack while C frames refer to it
	spinInGo()
	C.spin_in_c()
}

func inC()         { C.spin_in_c() }
func shortCalls()  { C.do_nothing() }
func allocating()  { C.allocate_in_c() }
func callbacks()   { C.call_back(1) }
func fromCThread() { C.call_back_from_thread() }
func clock()       { sink += uint64(time.Now().UnixNano()) }
func yielding()    { runtime.Gosched() }
func systemStack() { runtime.Stack(make([]byte, 4096), false) }
func signalled()   { syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGUSR1) }

func growing() {
	done := make(chan int)
	go func() { done <- grow(300) }()
	<-done
}

func faulting() {
	defer func() { recover() }()
	var nowhere *uint64
	sink = *nowhere
}

//go:noinline
func repeat(phase func()) {
	cpuTime := func() int64 {
		var usage syscall.Rusage
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	for start := cpuTime(); cpuTime()-start < 80e6; {
		for i := 0; i < 50; i++ {
			phase()
		}
	}
}

func main() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGUSR1)
	for _, phase := range []func(){inC, shortCalls, allocating, callbacks, fromCThread, clock,
		yielding, systemStack, signalled, growing, faulting, spinInGo} {
		repeat(phase)
	}
}
