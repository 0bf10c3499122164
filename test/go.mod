module github.com/pithwasm/pith/test

go 1.26.0

require (
	github.com/bytecodealliance/wasmtime-go/v48 v48.0.0
	github.com/chromedp/cdproto v0.161.4
	github.com/chromedp/chromedp v0.24.8
	github.com/google/pprof v0.0.0-20261207092506-5fc685c84086
	github.com/pithwasm/pith v0.0.0
	github.com/rogpeppe/go-internal v1.16.0
	golang.org/x/sys v0.50.0
)

require github.com/klauspost/compress v1.21.0 // indirect

require (
	github.com/go-json-experiment/json v0.0.0-20260213210345-44df1a37e875 // indirect
	github.com/ianlancetaylor/demangle v0.0.0-20260724033716-83e58baca724 // indirect
	golang.org/x/arch v0.33.0
	golang.org/x/text v0.45.0 // indirect
)

replace github.com/pithwasm/pith => ../
