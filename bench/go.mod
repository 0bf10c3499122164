module github.com/pithwasm/pith/bench

go 1.26.0

require (
	github.com/bytecodealliance/wasmtime-go/v48 v48.0.0
	github.com/pithwasm/pith v0.0.0
	github.com/samyfodil/wazy v0.8.0
	github.com/tetratelabs/wazero v1.12.0
	golang.org/x/sys v0.50.0
)

require (
	github.com/google/pprof v0.0.0-20261207092506-5fc685c84086 // indirect
	github.com/ianlancetaylor/demangle v0.0.0-20260724033716-83e58baca724 // indirect
)

replace github.com/pithwasm/pith => ../
