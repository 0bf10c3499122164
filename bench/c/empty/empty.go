// Command empty is the least library that Go makes for C.
package main

import "C"

//export empty
func empty() {}

func main() {}
