// Package components tests components as a whole: the scripts of the component model's test suite, random
// values of random types, traces, and what real toolchains make.
package components
