// Package sample has the bindings of sample.wat, for the tests of package bindgen.
package sample
