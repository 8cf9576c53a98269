module github.com/diewith/diewith

go 1.26.0

require (
	github.com/cilium/ebpf v0.22.0 // indirect
	github.com/prometheus/procfs v0.23.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
)
