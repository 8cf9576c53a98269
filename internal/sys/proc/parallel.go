package proc

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// InParallel calls read for each number below count. Reading about a process is work for
// the kernel that several processors can share.
func InParallel(count int, read func(i int)) {
	const mostHelpers, worthAHelper = 3, 32
	var (
		next    atomic.Int64
		helpers sync.WaitGroup
	)
	work := func() {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			read(i)
		}
	}
	for range min(runtime.GOMAXPROCS(0)-1, mostHelpers, count/worthAHelper) {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}
