// A module of its own, so that what builds a release is no dependency of the library's users.
module github.com/diewith/diewith/packaging

go 1.26.0

// Some npm packages ship Go files.
ignore node_modules

require github.com/google/go-containerregistry v0.22.1

require (
	github.com/klauspost/compress v1.19.2 // indirect
	github.com/opencontainers/go-digest v1.0.0 // indirect
	github.com/opencontainers/image-spec v1.1.1 // indirect
	golang.org/x/sync v0.22.0 // indirect
)
