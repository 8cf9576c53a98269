//go:build !linux

package main

func main() { panic("the torture run needs Linux") }
