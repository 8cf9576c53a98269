//go:build !(linux || darwin || freebsd || openbsd || netbsd)

package main

func main() { panic("the tests need Linux, macOS or a BSD") }
