module github.com/pithwasm/pith/capi

go 1.26.0

require (
	github.com/pithwasm/pith v0.0.0
	golang.org/x/sys v0.50.0
)

require github.com/ianlancetaylor/demangle v0.0.0-20260724033716-83e58baca724 // indirect

replace github.com/pithwasm/pith => ../
