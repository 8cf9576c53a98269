//go:build !linux

package main

func main() { panic("hog runs on Linux only") }
