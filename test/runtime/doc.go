// Package runtime tests the embedding API and the runtime with modules in the text format.
package runtime
