// Package golden shows what the compiler makes of small functions, one for each of its ideas, and
// notices when that changes. "go test ./golden -update" rewrites the .golden files.
//
// The optimised IR of testdata/GROUP/NAME.wat lies beside it, and is the same for every target. Its
// machine code is in testdata/TARGET/GROUP, and each target has a test file of its own.
package golden
