// Package speculation checks the guards against speculation. It stands in for a processor that mispredicts
// every bounds check by taking their jumps out of the machine code, and then sees what a bad index reaches.
package speculation
