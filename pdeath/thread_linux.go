package pdeath

import (
	"runtime"
	"sync"
)

var lastingThread struct {
	once sync.Once
	jobs chan func()
}

// onLastingThread runs job on a thread that never exits.
func onLastingThread(job func() error) error {
	lastingThread.once.Do(func() {
		lastingThread.jobs = make(chan func())
		go func() {
			runtime.LockOSThread()
			for job := range lastingThread.jobs {
				job()
			}
		}()
	})
	result := make(chan error)
	lastingThread.jobs <- func() { result <- job() }
	return <-result
}
