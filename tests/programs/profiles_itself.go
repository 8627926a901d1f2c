// Writes Go's own CPU, heap and mutex profiles into the current folder.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var sum int
var kept [][]byte

func mix(value int) int { return value*31 + value%7 }

//go:noinline
func spin(rounds int) {
	for i := 0; i < rounds; i++ {
		sum = mix(sum + i)
	}
}

//go:noinline
func allocate(size int) []byte { return make([]byte, size) }

func contend() {
	var lock sync.Mutex
	var done sync.WaitGroup
	for i := 0; i < 4; i++ {
		done.Add(1)
		go func() {
			lock.Lock()
			time.Sleep(5 * time.Millisecond)
			lock.Unlock()
			done.Done()
		}()
	}
	done.Wait()
}

func create(name string) *os.File {
	file, err := os.Create(name + ".pb.gz")
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.SetMutexProfileFraction(1)
	pprof.StartCPUProfile(create("cpu"))
	pprof.Do(context.Background(), pprof.Labels("job", "first"), func(context.Context) {
		spin(40000000)
	})
	spin(20000000)
	pprof.StopCPUProfile()
	for i := 0; i < 2000; i++ {
		if block := allocate(20000); i%4 == 0 {
			kept = append(kept, block)
		}
	}
	contend()
	runtime.GC()
	for _, name := range []string{"heap", "mutex", "goroutine"} {
		pprof.Lookup(name).WriteTo(create(name), 0)
	}
}
