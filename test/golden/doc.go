// Package golden shows what the compiler makes of small functions, one for each of its ideas, and
// notices when that changes. "go test ./golden -update" rewrites the .golden files.
package golden
