module github.com/pithwasm/pith/test/dropin

go 1.26.0

require (
	github.com/pithwasm/pith v0.0.0
	github.com/tetratelabs/wazero v1.12.0
)

require golang.org/x/sys v0.50.0 // indirect

replace github.com/pithwasm/pith => ../../
