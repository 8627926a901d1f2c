// Go code, C code, a child process, and a loop that only SIGURG can preempt.
package main

/*
__attribute__((noinline)) static unsigned long spin_in_c(long rounds) {
    unsigned long state = 1;
    for (long i = 0; i < rounds; i++)
        state = (state ^ (state >> 7)) * 6364136223846793005UL + 1;
    return state;
}
*/
import "C"

import (
	"fmt"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

const rounds = 60_000_000

//go:noinline
func spinInGo() uint64 {
	state := uint64(1)
	for i := 0; i < rounds; i++ {
		state = (state^(state>>7))*6364136223846793005 + 1
	}
	return state
}

// It makes no call, so it has no point at which it would yield.
//
//go:noinline
func spinUntilStopped(stop *int32) {
	for atomic.LoadInt32(stop) == 0 {
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func yieldToTightLoop() {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var stop int32
	go spinUntilStopped(&stop)
	// Go's time slices are wall time, in which a busy machine may give the loop next to no CPU.
	for start := cpuTime(); cpuTime()-start < 100*time.Millisecond; {
		runtime.Gosched()
	}
	runtime.ReadMemStats(new(runtime.MemStats)) // stops the world
	atomic.StoreInt32(&stop, 1)
}

func recoverFromFault() (problem any) {
	defer func() { problem = recover() }()
	var nowhere *int
	return *nowhere
}

func main() {
	fromGo, fromC := make(chan uint64), make(chan uint64)
	go func() { fromGo <- spinInGo() }()
	go func() { fromC <- uint64(C.spin_in_c(rounds)) }()
	fmt.Println(<-fromGo, <-fromC)
	yieldToTightLoop()
	fmt.Println(recoverFromFault())
	output, err := exec.Command("echo", "child").Output()
	fmt.Println(string(output), err)
}
