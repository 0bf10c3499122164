// The tests refer to these lines by number.
package main

import "os"

//go:noinline
func leaf(n int) int { return n * 7 }

func middle(n int) int {
	return leaf(n) + 1
}

type counter struct{ n int }

//go:noinline
func (c *counter) outer() int {
	c.n++
	return middle(c.n)
}

func main() {
	os.Exit((&counter{len(os.Args)}).outer())
}
