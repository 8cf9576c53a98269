//go:build linux

package main

import (
	"errors"
	"sync"
)

// inParallel calls do with each number below count, a few at a time.
func inParallel(count, atOnce int, do func(i int) error) error {
	var running sync.WaitGroup
	failures, slots := make([]error, count), make(chan struct{}, atOnce)
	for i := range count {
		slots <- struct{}{}
		running.Go(func() {
			failures[i] = do(i)
			<-slots
		})
	}
	running.Wait()
	return errors.Join(failures...)
}
