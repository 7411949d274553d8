package engine

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// onEveryCore does work for each number under count, and returns when all is done.
func onEveryCore(count int, work func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)); i <= count; i = int(next.Add(1)) {
				work(i - 1)
			}
		})
	}
	workers.Wait()
}
